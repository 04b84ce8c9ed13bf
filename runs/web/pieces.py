"""The keyed pieces of a run's page. The first view and each live update use the same ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from django.db.models.functions import Greatest, Left, Length, Substr
from django.template.loader import render_to_string

from runs.engine.changes import family_calls
from runs.models import Call, CallKind, Event, Observation, Run
from runs.web.card_view import CardView
from runs.web.notices import NOTICE_TYPES, notice_for

_OUTPUT_END = 2000  # characters from each end of an output; a call's own page has all of it


@dataclass(frozen=True)
class Piece:
    template: str
    context: dict[str, Any] = field(default_factory=dict)
    seq: int = 0  # its place in the stream, if it is a part of that

    def render(self, shared: dict[str, Any]) -> str:
        return render_to_string(self.template, shared | self.context)


@dataclass(frozen=True)
class Meter:
    name: str
    used: float
    limit: float

    @property
    def text(self) -> str:
        if self.name == "cost":
            return f"${self.used:,.2f} / ${self.limit:,.2f}"
        return f"{self.used:,.0f} / {self.limit:,.0f}"


def meters(run: Run) -> list[Meter]:
    """A runbook's own steps use no turns, tokens or money."""
    names = {"cost_usd": "cost", "tool_calls": "tool calls", "seconds": "seconds of work"}
    for_models = ("turns", "tokens", "cost_usd")
    return [
        Meter(names.get(key, key), run.usage[key], limit)
        for key, limit in run.budget.items()
        if key not in for_models or run.goal or run.usage["turns"]
    ]


def latest_changes(run: Run) -> QuerySet[Call]:
    changing = family_calls(run).filter(tally__isnull=False, undone_at=None)
    return changing.only("tally", "run").order_by("-applied_at")[:8]


def stream(run: Run, first: int, last: int) -> list[Piece]:
    """What happened between two of the run's events, in a constant number of queries."""
    span = Q(seq__gte=first, seq__lte=last)
    notices = run.events.filter(span, type__in=NOTICE_TYPES)
    return _in_order(_rows(run, span, span, span), _notices(notices))


def changed_by(run: Run, events: Sequence[Event]) -> list[Piece]:
    """The pieces that these events made or changed."""

    def named(key: str) -> Q:
        return Q(pk__in={event.data[key] for event in events if event.data.get(key)})

    span = Q(seq__gte=events[0].seq, seq__lte=events[-1].seq)
    undone = Q(pk__in=[call for e in events if e.type == "undo" for call in e.data["calls"][-200:]])
    rows = _rows(run, named("call") | undone, named("approval"), span)
    return _in_order(rows, _notices(events)) + _surroundings(run, events)


def _rows(run: Run, calls: Q, cards: Q, said: Q) -> list[Piece]:
    steps = run.calls.filter(calls).exclude(kind=CallKind.CONTROL)
    steps = steps.prefetch_related(Prefetch("observations", _ends_of_outputs()))
    asked = run.approvals.filter(cards).select_related("call__turn").prefetch_related("decisions")
    turns = run.turns.filter(said).exclude(text="", reasoning="").defer("prompt", "transcript")
    return [
        *(Piece("runs/step.html", {"call": call}, call.seq) for call in steps),
        *(Piece("cards/card.html", {"view": CardView(card)}, card.seq) for card in asked),
        *(Piece("runs/turn.html", {"turn": turn}, turn.seq) for turn in turns),
        *(Piece("runs/message.html", {"message": m}, m.seq) for m in run.messages.filter(said)),
    ]


def _ends_of_outputs() -> QuerySet[Any]:
    return Observation.objects.defer("output").annotate(
        head=Left("output", _OUTPUT_END),
        tail=Substr("output", Greatest(Length("output") - _OUTPUT_END, _OUTPUT_END) + 1),
        cut=Length("output") - 2 * _OUTPUT_END,
    )


def _notices(events: Iterable[Event]) -> list[Piece]:
    found = ((event, notice_for(event)) for event in events if event.type in NOTICE_TYPES)
    return [
        Piece("runs/notice.html", {"event": e, "text": text}, e.seq) for e, text in found if text
    ]


def _in_order(*groups: list[Piece]) -> list[Piece]:
    return sorted((piece for group in groups for piece in group), key=lambda piece: piece.seq)


def _surroundings(run: Run, events: Sequence[Event]) -> list[Piece]:
    types = {event.type for event in events}
    pieces = [Piece("runs/meters.html", {"meters": meters(run)})]
    if types & {"run.status", "run.request", "conversation.changed"}:
        pieces += [Piece("runs/header.html"), Piece("runs/ending.html")]
    if "undo" in types or any("change_set" in event.data for event in events):
        pieces.append(Piece("runs/changed.html", {"changing": latest_changes(run)}))
    if "plan" in types or any(event.data.get("kind") == "plan" for event in events):
        pieces.append(Piece("runs/plan.html", {"tasks": run.tasks.all()}))
    elif keys := {event.data["task"] for event in events if event.type == "task.status"}:
        pieces += [Piece("runs/task.html", {"task": t}) for t in run.tasks.filter(key__in=keys)]
    return pieces
