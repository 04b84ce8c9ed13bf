"""The protocol between the controller and a planner."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from runs.models import Agent, Call, CallKind, Task
from runs.shapes.promotion_terms import Terms
from tools.base import Tool
from tools.changes.preview import Preview
from tools.core.attached import Attached


@dataclass(frozen=True)
class Scene:
    """Where a run stands when its planner is consulted: every earlier call has its result."""

    task: Task | None  # the one in progress
    agent: Agent | None
    nudge: str  # Helix's own news: a background process has ended, or the run is nearly stuck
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
    ask: str = ""  # why a person has to see it, at any level
    kind: CallKind | None = None  # if it is neither a tool's call nor a control


@dataclass(frozen=True)
class Thought:
    """The record of a turn. A reply that has one counts against the budget of turns."""

    text: str = ""
    reasoning: str = ""
    prompt: str = ""
    images: Sequence[Attached] = ()  # those that went with the prompt
    transcript: str = ""
    heard: Sequence[str] = ()  # the ids of the messages that it was given
    model: str = ""  # provider:name
    window: int = 0  # the tokens that the model's context holds
    input_tokens: int = 0
    cached_tokens: int = 0  # those of the input that were read from the provider's cache
    output_tokens: int = 0
    cost_usd: float = 0
    cut_off: bool = False
    warnings: Sequence[str] = ()  # for the operator; each is shown once
    memo: Any = None
    compaction: dict[str, Any] | None = None  # set for a turn that only made room in the context


@dataclass(frozen=True)
class Reply:
    """The calls that a planner proposes, and the record of the turn if it took one."""

    proposals: Sequence[Proposal]
    thought: Thought | None = None


@dataclass(frozen=True)
class Dossier:
    """What the critic is shown when a planner says that it has finished."""

    goal: str
    earlier: Sequence[str]  # the conversation's last goals, and what was reported of each
    guidance: Sequence[str]
    tasks: Sequence[str]
    observations: Sequence[str]
    changes: Preview
    claim: str


@dataclass(frozen=True)
class Review:
    met: bool | None  # None: the critic gave no verdict
    reason: str
    thought: Thought = Thought()
    admitted: bool = False  # the goal is not met, and the planner's own report says so


class Unavailable(Exception):
    """The planner could not answer. The run sleeps and tries again, or asks a person."""

    def __init__(
        self,
        message: str,
        *,
        passing: bool,
        retry_after: float | None = None,
        shrink_to: int | None = None,
        spent: Thought | None = None,
    ) -> None:
        super().__init__(message)
        self.passing = passing  # whether the problem is temporary
        self.retry_after = retry_after
        self.shrink_to = shrink_to  # bytes, if the request was too long
        self.spent = spent  # a reply that cannot be used, but has to be paid for


class NotReady(Exception):
    """The planner has to be asked again, once `work` has been done off the database thread."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.work = work


Thinking = Callable[[], Coroutine[Any, Any, Reply]]
Reviewing = Callable[[], Coroutine[Any, Any, Review]]


class Planner(Protocol):
    """Proposes a run's calls.

    A new planner object is made each time a driver takes the run, so it must keep no state that is
    not in the database.
    """

    wants_recon: bool = False

    def warm_up(self) -> Callable[[], None] | None:
        """Return any slow work, such as parsing, that must be done before the first `propose`."""
        return None

    def propose(self, scene: Scene) -> Reply | Thinking:
        """Return the next step. This may read the database, and must be quick.

        Return anything slow as an async function, which must not touch the database. That function
        counts as a turn, and the budget is checked before it is called.
        """

    def check_for(self, task: Task) -> dict[str, Any]:
        """The arguments of the `shell` call that decides whether a task is done."""
        return task.check_arguments

    def terms_for(self, call: Call) -> Terms | None:
        """Return the terms that make the call a promotion. They never loosen the policy."""
        return None

    def is_evidence(self, call: Call) -> bool:
        """Whether some promotion of the run may rest on this call."""
        return False

    def review(self, dossier: Dossier) -> Reviewing | None:
        """Return a request for a second opinion on the result, or None if there is no critic."""
        return None
