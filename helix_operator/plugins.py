"""What a plug-in is written against: see docs/plugins.md and docs/services.md."""

from tools.errors import ToolError
from tools.plugins.api import (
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
