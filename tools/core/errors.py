"""The ways in which a call can end without a result."""


class ToolError(Exception):
    """The call failed. The message goes to the planner, so it says what to do instead."""


class Refused(ToolError):
    """The call is ruled out by its arguments alone, so the reason reveals nothing private."""


class Interrupted(ToolError):
    """The call was stopped part-way: by its timeout, by a limit or by a person."""


class Stale(Exception):
    """The workspace has changed since the change set was made. Nothing was applied."""

    def __init__(self, moved: list[str], explanation: str = "") -> None:
        super().__init__(", ".join(moved))
        self.moved = moved
        self.explanation = explanation  # for a person, if the paths alone do not explain it
