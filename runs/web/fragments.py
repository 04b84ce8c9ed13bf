"""The keyed pieces of a run's page. The first view and each live update use the same ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Prefetch, Q, QuerySet
from django.db.models.functions import Greatest, Left, Length, Substr
from django.template.loader import render_to_string

from runs.models import (
    OPEN_TASK,
    Approval,
    Call,
    CallKind,
    Event,
    Observation,
    Run,
    progress_of,
)
from runs.services.runs import changes
from runs.web import inbox
from runs.web.card_view import CardView
from runs.web.notices import NOTICE_TYPES, notice_for
from runs.web.overview import as_rows

_TASKS_SHOWN = 15
_OUTPUT_END = 2000  # characters from each end of an output; a call's own page has all of it


@dataclass(frozen=True)
class Fragment:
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
        if key not in for_models or run.kind.pursues_a_goal or run.usage["tokens"]
    ]


def plan(run: Run) -> dict[str, Any]:
    """Of a long plan, only the part around the task in progress."""
    counts = dict(run.tasks.order_by().values_list("status").annotate(Count("status")))
    total = sum(counts.values())
    passed = total - sum(counts.get(status, 0) for status in OPEN_TASK)
    first = max(min(passed - 3, total - _TASKS_SHOWN), 0)
    tasks = list(run.tasks.filter(position__gte=first)[:_TASKS_SHOWN])
    return {
        "tasks": tasks,
        "progress": progress_of(run),
        "tasks_hidden": total - len(tasks),
    }


def children(run: Run) -> dict[str, Any]:
    """The runs that it delegated to, with their open cards and their last few decided ones."""
    runs = list(as_rows(run.descendants().order_by("created_at"))[:100])
    cards = Approval.objects.filter(run__in=[child.pk for child in runs])
    closed = cards.exclude(closed_at=None).order_by("-closed_at").values_list("pk", flat=True)[:3]
    shown = cards.filter(Q(closed_at=None) | Q(pk__in=list(closed))).order_by("created_at")
    return {"children": runs, "child_cards": inbox.views(shown)}


def later_runs(run: Run) -> QuerySet[Run]:
    following = Run.objects.filter(
        conversation=run.conversation_id, parent=None, created_at__gt=run.created_at
    )
    return following.only("title", "started_by").order_by("created_at")[:3]


def stream(run: Run, first: int, last: int) -> list[Fragment]:
    """What happened between two of the run's events, in a constant number of queries."""
    span = Q(seq__gte=first, seq__lte=last)
    notices = run.events.filter(span, type__in=NOTICE_TYPES)
    return _in_order(_rows(run, span & Q(run=run), span, span), _notices(notices))


def changed_by(run: Run, events: Sequence[Event]) -> list[Fragment]:
    """The pieces that these events made or changed."""

    def named(key: str) -> Q:
        return Q(pk__in={event.data[key] for event in events if event.data.get(key)})

    span = Q(seq__gte=events[0].seq, seq__lte=events[-1].seq)
    undone = Q(pk__in=[call for e in events if e.type == "undo" for call in e.data["calls"][-200:]])
    rows = _rows(run, named("call") | undone, named("approval"), span)
    return _in_order(rows, _notices(events)) + _surroundings(run, events)


def _rows(run: Run, calls: Q, cards: Q, said: Q) -> list[Fragment]:
    steps = Call.objects.filter(calls).exclude(kind=CallKind.CONTROL).defer("facts")
    steps = steps.prefetch_related(Prefetch("observations", _ends_of_outputs()))
    asked = run.approvals.filter(cards).select_related("call__turn").prefetch_related("decisions")
    turns = run.turns.filter(said).exclude(text="", reasoning="").defer("prompt", "transcript")
    return [
        *(Fragment("runs/step.html", {"call": call}, call.seq) for call in steps),
        *(Fragment("cards/card.html", {"view": CardView(card)}, card.seq) for card in asked),
        *(Fragment("runs/turn.html", {"turn": turn}, turn.seq) for turn in turns),
        *(Fragment("runs/message.html", {"message": m}, m.seq) for m in run.messages.filter(said)),
    ]


def _ends_of_outputs() -> QuerySet[Any]:
    return Observation.objects.defer("output").annotate(
        head=Left("output", _OUTPUT_END),
        tail=Substr("output", Greatest(Length("output") - _OUTPUT_END, _OUTPUT_END) + 1),
        cut=Length("output") - 2 * _OUTPUT_END,
    )


def _notices(events: Iterable[Event]) -> list[Fragment]:
    found = ((event, notice_for(event)) for event in events if event.type in NOTICE_TYPES)
    return [
        Fragment("runs/notice.html", {"event": e, "text": text}, e.seq) for e, text in found if text
    ]


def _in_order(*groups: list[Fragment]) -> list[Fragment]:
    return sorted(
        (fragment for group in groups for fragment in group), key=lambda fragment: fragment.seq
    )


def _surroundings(run: Run, events: Sequence[Event]) -> list[Fragment]:
    types = {event.type for event in events}
    fragments = [Fragment("runs/meters.html", {"meters": meters(run)})]
    if types & {"run.status", "run.request", "conversation.changed", "handoff", "promotion"}:
        fragments += [Fragment("runs/header.html"), Fragment("runs/ending.html")]
    if "promotion" in types:
        fragments.append(Fragment("runs/promotions.html"))
    if "undo" in types or any("change_set" in event.data for event in events):
        fragments.append(Fragment("runs/changed.html", {"changing": changes.latest(run)}))
    if types & {"plan", "task.status"} or any(e.data.get("kind") == "plan" for e in events):
        fragments.append(Fragment("runs/plan.html", plan(run)))
    return fragments
