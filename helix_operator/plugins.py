"""What a plug-in is written against: see docs/plugins.md."""

from tools.errors import ToolError
from tools.plugins.api import Context, Move, Scene, Seen, Use, planner, tool

__all__ = ["Context", "Move", "Scene", "Seen", "ToolError", "Use", "planner", "tool"]
