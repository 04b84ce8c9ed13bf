"""What a plug-in is written against. Its public name is `helix_operator.plugins`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from tools.base import Effect
from tools.risk import Risk

F = TypeVar("F", bound=Callable[..., Any])
RiskName = Literal["safe", "write", "external", "destructive", "secret"]
EffectName = Literal["none", "idempotent", "irreversible"]


@dataclass(frozen=True)
class Context:
    """For a tool that has a parameter named `context`."""

    workspace: Path
    idempotency_key: str  # the same for every attempt at one call


@dataclass(frozen=True)
class ToolMark:
    risk: Risk
    effect: Effect
    timeout: float
    reconcile: Callable[..., object] | None

    def __post_init__(self) -> None:
        if self.effect is Effect.CHANGE_SET or not 0 < self.timeout <= 3600:
            raise ValueError(
                "The effect is none, idempotent or irreversible; the timeout is at most 3600."
            )


def tool(
    *,
    risk: RiskName,
    effect: EffectName = "irreversible",
    timeout: float = 60,
    reconcile: Callable[..., object] | None = None,
) -> Callable[[F], F]:
    """Make a typed function a tool. Its docstring is what a model is told.

    `reconcile` takes the same arguments. After a crash or a timeout it is asked what became of the
    call: it gives the result, or None if nothing happened.
    """
    return marking(ToolMark(Risk(risk), Effect(effect), timeout, reconcile))


@dataclass(frozen=True)
class Use:
    """A proposed call: of a tool, or of a control such as `helix_plan`."""

    tool: str
    args: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Seen:
    """What became of a Use."""

    tool: str
    args: Mapping[str, Any]
    status: str
    output: str


@dataclass(frozen=True)
class Scene:
    """Where a run stands when its planner is asked."""

    goal: str
    task: str | None  # the id of the one in progress
    tools: Sequence[str]  # the granted ones
    results: Sequence[Seen]  # of its last move
    messages: Sequence[str]  # what people have said since
    state: Any  # what its last move kept


@dataclass(frozen=True)
class Move:
    calls: Sequence[Use]
    say: str = ""
    state: Any = None  # any JSON value


@dataclass(frozen=True)
class PlannerMark:
    timeout: float


def planner(*, timeout: float = 60) -> Callable[[F], F]:
    """Make a function from a Scene to a Move a planner. It may be asked twice."""
    return marking(PlannerMark(timeout))


def marking(mark: object) -> Callable[[F], F]:
    def apply(function: F) -> F:
        vars(function)["helix_mark"] = mark
        return function

    return apply


def mark_of(thing: object) -> object:
    return getattr(thing, "__dict__", {}).get("helix_mark")
