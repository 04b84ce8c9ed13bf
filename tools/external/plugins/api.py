"""What a plug-in is written against. Its public name is `helix_operator.plugins`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from tools.base import Asking, Effect
from tools.core.risk import Risk

F = TypeVar("F", bound=Callable[..., Any])
RiskName = Literal["safe", "write", "external", "destructive", "secret"]
EffectName = Literal["none", "idempotent", "irreversible"]
ModeName = Literal["observe_only", "suggest", "approval_required", "governed_auto"]


@dataclass(frozen=True)
class Context:
    """What a tool is given if it has a parameter named `context`."""

    workspace: Path
    idempotency_key: str  # the same for every attempt at one call
    run: str = ""
    _emitted: list[tuple[str, Any]] = field(default_factory=list, repr=False)

    def emit(self, trigger: str, payload: Any = None) -> None:
        """Fire a trigger of this workspace: once, when this call's success is recorded."""
        self._emitted.append((trigger, payload))


@dataclass(frozen=True)
class ToolMark:
    risk: Risk
    effect: Effect
    timeout: float
    reconcile: Callable[..., object] | str | None  # for a capability, the name of a method
    approval: Asking | None = None  # only a capability has one
    key: str = ""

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
    task: str | None  # the id of the task in progress
    tools: Sequence[str]  # the names of the granted tools
    results: Sequence[Seen]  # the results of the planner's last move
    messages: Sequence[str]  # what people have said since that move
    state: Any  # the state that the last move returned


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


@dataclass(frozen=True)
class ServiceMark:
    id: str
    mode: ModeName
    capabilities: Sequence[str]


def service(
    *, id: str, mode: ModeName = "observe_only", capabilities: Sequence[str] = ()
) -> Callable[[F], F]:
    """Make a class a service. `capabilities` names all the tools that it may use."""
    if mode not in get_args(ModeName):
        raise ValueError(f"The mode is one of: {', '.join(get_args(ModeName))}.")
    return marking(ServiceMark(id, mode, tuple(capabilities)))


@dataclass(frozen=True)
class ObserverMark:
    triggers: Sequence[str]


def observer(*triggers: str) -> Callable[[F], F]:
    """Give a method these triggers' payloads. It returns a Use or several, a Choose, or None."""
    return marking(ObserverMark(triggers))


@dataclass(frozen=True)
class Choose:
    """Leaves a decision to the model, which can only pick one of the options."""

    question: str
    options: Mapping[str, Use | Sequence[Use] | None]


def capability(
    *,
    risk: RiskName = "external",
    effect: EffectName = "irreversible",
    approval: Literal["required", "auto"] = "required",
    key: str = "",
    reconcile: str | None = None,
    timeout: float = 60,
) -> Callable[[F], F]:
    """Make a service's method a tool.

    `key` is a format of its arguments, such as "order-{order_id}". In a workspace, a call with the
    key of one that succeeded is not run. `reconcile` names a method, which works as a tool's does.
    """
    return marking(ToolMark(Risk(risk), Effect(effect), timeout, reconcile, Asking(approval), key))


def marking(mark: object) -> Callable[[F], F]:
    def apply(function: F) -> F:
        function.helix_mark = mark  # type: ignore[attr-defined]
        return function

    return apply


def mark_of(thing: object) -> object:
    return getattr(thing, "__dict__", {}).get("helix_mark")
