"""The names that a plug-in imports. See docs/plugins.md and docs/services.md."""

from tools.core.errors import ToolError
from tools.external.plugins.api import (
    Choose,
    Context,
    Move,
    Scene,
    Seen,
    Use,
    capability,
    observer,
    planner,
    service,
    tool,
)

__all__ = [
    "Choose",
    "Context",
    "Move",
    "Scene",
    "Seen",
    "ToolError",
    "Use",
    "capability",
    "observer",
    "planner",
    "service",
    "tool",
]
