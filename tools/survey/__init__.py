"""A compact picture of a workspace, for a planner that has not seen it.

`overview` puts it together, and `instructions` finds what the project tells agents.
"""

from tools.survey.overview import survey

__all__ = ["survey"]
