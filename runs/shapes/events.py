"""The events of a run. Each class is one event type, and its fields are the event's data.

A field whose default is None is left out of the data unless it is given.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, ClassVar

MOST_PATHS = 500
_LONGEST_PATH = 200


@dataclass(kw_only=True)
class RunEvent:
    type: ClassVar[str]

    def data(self) -> dict[str, Any]:
        optional = _optional_fields(self.__class__)  # type: ignore[arg-type]
        return {k: v for k, v in vars(self).items() if v is not None or k not in optional}


def first_paths(paths: Sequence[str]) -> list[str] | None:
    """Return the paths that an event names, so that the audit can be searched for a file."""
    return [path[-_LONGEST_PATH:] for path in paths[:MOST_PATHS]] or None


@cache
def _optional_fields(event: type[RunEvent]) -> frozenset[str]:
    return frozenset(field.name for field in fields(event) if field.default is None)


# The run itself


@dataclass(kw_only=True)
class RunStatusChanged(RunEvent):
    type = "run.status"
    status: str
    reason: str | None = None
    summary: str | None = None


@dataclass(kw_only=True)
class RunCreated(RunEvent):
    """A run's first event."""

    type = "run.status"
    status: str
    inputs: Mapping[str, Any]
    planner: str
    goal: str
    runbook: str
    attachments: Sequence[Mapping[str, Any]] | None = None
    autonomy: str | None = None
    threshold: str | None = None
    model: str | None = None  # if the conversation has chosen one
    effort: str | None = None
    trigger: str | None = None
    mode: str | None = None
    parent: str | None = None


@dataclass(kw_only=True)
class RunRequested(RunEvent):
    type = "run.request"
    request: str | None  # "pause" or "cancel"; None withdraws a pause


@dataclass(kw_only=True)
class BudgetChanged(RunEvent):
    type = "run.budget"
    budget: Mapping[str, float]


@dataclass(kw_only=True)
class ConversationChanged(RunEvent):
    type = "conversation.changed"
    autonomy: str | None = None
    threshold: str | None = None
    stuck_turns: int | None = None
    model: str | None = None  # empty for the default
    effort: str | None = None
    branch: str | None = None


@dataclass(kw_only=True)
class Warned(RunEvent):
    type = "warning"
    text: str


@dataclass(kw_only=True)
class RunPruned(RunEvent):
    type = "pruned"


@dataclass(kw_only=True)
class DraftEntered(RunEvent):
    """From here on, the run works in this draft."""

    type = "draft.entered"
    draft: str


@dataclass(kw_only=True)
class DraftFetched(RunEvent):
    """The draft of a cloned workspace begins from this commit. An empty repository has none."""

    type = "draft.fetched"
    draft: str
    branch: str
    commit: str | None = None


@dataclass(kw_only=True)
class DraftClosed(RunEvent):
    type = "draft.closed"
    draft: str
    status: str
    branch: str | None = None
    pull_request: str | None = None  # its web address


@dataclass(kw_only=True)
class DraftCarried(RunEvent):
    type = "draft.carried"
    draft: str
    pull_request: str  # the web address of the request whose changes it began with
    text: str


@dataclass(kw_only=True)
class ProcessChanged(RunEvent):
    """A background process that a call of this run started has a new status, port or host."""

    type = "process"
    call: str
    name: str
    status: str
    summary: str
    hosts: Sequence[Mapping[str, Any]] | None = None


# Planning


@dataclass(kw_only=True)
class MessageSent(RunEvent):
    type = "message"
    role: str
    text: str
    message: str | None = None  # the id of an operator's message
    turn: str | None = None  # the id of a model's turn
    attachments: Sequence[Mapping[str, Any]] | None = None


@dataclass(kw_only=True)
class SilentTurn(RunEvent):
    """A model's reply that has calls but no text."""

    type = "turn"
    turn: str


@dataclass(kw_only=True)
class PlanSet(RunEvent):
    type = "plan"
    added: Sequence[str]
    changed: Sequence[str]
    dropped: Sequence[str]
    first: bool


@dataclass(kw_only=True)
class TaskStatusChanged(RunEvent):
    type = "task.status"
    task: str
    status: str


@dataclass(kw_only=True)
class CriticSpoke(RunEvent):
    type = "critic"
    met: bool | None
    reason: str


@dataclass(kw_only=True)
class Delegated(RunEvent):
    type = "delegated"
    runs: Sequence[str]


@dataclass(kw_only=True)
class HandedOff(RunEvent):
    type = "handoff"
    agent: str
    reason: str


# Calls


@dataclass(kw_only=True)
class CallStatusChanged(RunEvent):
    type = "call.status"
    call: str
    tool: str
    status: str
    risk: str
    verdict: str | None = None
    by: str | None = None
    why: str | None = None
    output_sha256: str | None = None
    change_set: str | None = None
    paths: Sequence[str] | None = None  # the files that it changed
    hosts: Sequence[Mapping[str, Any]] | None = None  # what it reached or was refused


@dataclass(kw_only=True)
class CallIntroduced(CallStatusChanged):
    """A call's first event, which also says what the call is."""

    args: Mapping[str, Any]
    task: str | None
    kind: str | None = None  # of a hosted agent's step: reported, permission or observed


@dataclass(kw_only=True)
class CallReported(RunEvent):
    """An outside agent's word on a call that the gate allowed."""

    type = "call.reported"
    call: str
    tool: str
    ok: bool | None
    output_sha256: str


@dataclass(kw_only=True)
class AlertChanged(RunEvent):
    """News of the group of alerts that started the run. The lists name only the first few."""

    type = "alert"
    status: str  # "firing" or "resolved"
    firing: Sequence[str]
    resolved: Sequence[str]
    still_firing: int


@dataclass(kw_only=True)
class TriggerFired(RunEvent):
    type = "emitted"
    trigger: str
    run: str


@dataclass(kw_only=True)
class EvidenceWanted(RunEvent):
    type = "evidence.wanted"
    call: str
    name: str


@dataclass(kw_only=True)
class ReceiptSigned(RunEvent):
    type = "promotion"
    call: str
    receipt_sha256: str
    outcome: str | None
    watcher: str | None


@dataclass(kw_only=True)
class UndoStarted(RunEvent):
    type = "undo.started"
    calls: Sequence[str]
    preview: str


@dataclass(kw_only=True)
class UndoFailed(RunEvent):
    type = "undo.failed"
    reason: str


@dataclass(kw_only=True)
class Undone(UndoStarted):
    type = "undo"
    paths: Sequence[str]
    cannot_undo: Sequence[str]


# Cards


@dataclass(kw_only=True)
class CardOpened(RunEvent):
    type = "approval.opened"
    approval: str
    kind: str
    digest: str
    call: str | None
    tool: str
    risk: str
    choices: Sequence[str]
    reasons: Sequence[str]
    preview: str
    paths: Sequence[str] | None = None  # the files that the card's call would change


@dataclass(kw_only=True)
class CardEvent(RunEvent):
    """What all later events of a card have."""

    approval: str
    kind: str
    tool: str
    risk: str
    about: str


@dataclass(kw_only=True)
class CardDecided(CardEvent):
    type = "approval.decided"
    decision: str
    choice: str
    digest: str
    comment: str
    args: Mapping[str, Any] | None = None
    budget: Mapping[str, Any] | None = None


@dataclass(kw_only=True)
class CardEndorsed(CardDecided):
    """An approval of a card that needs more of them."""

    type = "approval.endorsed"


@dataclass(kw_only=True)
class CardWentStale(CardEvent):
    type = "approval.stale"
    moved: Sequence[str]


@dataclass(kw_only=True)
class CardExpired(CardEvent):
    type = "approval.expired"


@dataclass(kw_only=True)
class CardCancelled(CardEvent):
    type = "approval.cancelled"


@dataclass(kw_only=True)
class RuleAdded(RunEvent):
    type = "rule.added"
    rule: str
    tool: str
    description: str
