"""The protocol between the controller and a planner."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from runs.models import Task
from tools.base import Tool


@dataclass(frozen=True)
class Scene:
    """Where a run stands when its planner is consulted: every earlier call has its result."""

    task: Task | None  # the one in progress
    tools: Mapping[str, Tool]  # the granted ones
    show_text: Callable[[str], None]  # what the planner has written so far, for watchers


@dataclass(frozen=True)
class Proposal:
    """A use of a tool, or of one of the controls."""

    tool: str
    args: dict[str, Any] = field(default_factory=dict)
    ref: str = ""  # the planner's own id for it
    flaw: str = ""  # why it cannot be used; the call fails with this
    is_retry: bool = False
    delay: float = 0  # seconds to sleep first


@dataclass(frozen=True)
class Thought:
    """The record of a turn. A reply that has one counts against the budget of turns."""

    text: str = ""
    reasoning: str = ""
    prompt: str = ""
    transcript: str = ""
    heard: Sequence[str] = ()  # the ids of the messages that it was given
    tokens: int = 0
    cost_usd: float = 0


@dataclass(frozen=True)
class Reply:
    proposals: Sequence[Proposal]
    thought: Thought | None = None


class Unavailable(Exception):
    """The planner could not answer. The run sleeps and tries again, or asks a person."""

    def __init__(self, message: str, *, passing: bool, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after


Thinking = Callable[[], Coroutine[Any, Any, Reply]]


class Planner(Protocol):
    """Made from a run each time a driver takes it up, so it keeps nothing that rows do not."""

    def propose(self, scene: Scene) -> Reply | Thinking:
        """The next step. This may read rows, and must be quick.

        Anything slow is returned as an async function, which must not touch the database. It
        is a turn: the budget is checked before it is called.
        """

    def check_for(self, task: Task) -> str:
        """The command that decides whether a task is done."""
        return task.check_command
