"""The fragments of a run's page. The first view and each live update use the same ones."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects
from django.db.models.functions import Greatest, Left, Length, Substr
from django.template.loader import render_to_string

from runs.models import (
    Approval,
    Call,
    CallKind,
    CallStatus,
    CardStatus,
    Event,
    Observation,
    Promotion,
    Run,
    total_usage,
)
from runs.services.runs import changes, drafts, steering
from runs.web import asked_steps, inbox, model_choice, thread
from runs.web.card_view import CardView
from runs.web.census import Census
from runs.web.notices import NOTICE_TYPES, notice_for
from runs.web.overview import as_rows
from runs.web.text import dollars

# The parts of the page around the stream. `surroundings` gives their context.
SURROUNDINGS = tuple(
    f"runs/{name}.html"
    for name in (
        *("header", "children", "ending", "composer"),
        *("plan", "promotions", "changed", "meters"),
    )
)
_EVENTS_ON_A_PAGE = 400
_TASKS_SHOWN = 15
_OUTPUT_END = 2000  # characters from each end of an output; a call's own page has all of it


@dataclass(frozen=True)
class Fragment:
    template: str
    context: dict[str, Any] = field(default_factory=dict)
    seq: int = 0  # its place in the stream, if it is a part of that

    @property
    def key(self) -> tuple[str, int]:
        return self.template, self.seq

    def render(self, shared: dict[str, Any]) -> str:
        return render_to_string(self.template, shared | self.context)


@dataclass(frozen=True)
class Window:
    """The events whose steps a page shows. Without `last`, it goes on to show new ones."""

    first: int = 1
    last: int | None = None

    @classmethod
    def of(cls, run: Run, until: str) -> "Window":
        """Return the window that ends at the event `until`, or else at the run's latest."""
        last = min(_seq(until) or run.seq, run.seq)
        return cls(max(last - _EVENTS_ON_A_PAGE + 1, 1), last if last < run.seq else None)

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "Window":
        return cls(_seq(query.get("first", "")) or 1, _seq(query.get("last", "")))

    @property
    def condition(self) -> Q:
        from_first = Q(seq__gte=self.first)
        return from_first & Q(seq__lte=self.last) if self.last else from_first


def _seq(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


@dataclass(frozen=True)
class Meter:
    name: str
    used: float
    limit: float

    @property
    def text(self) -> str:
        if self.name == "cost":
            return f"{dollars(self.used)} / {dollars(self.limit)}"
        return f"{self.used:,.0f} / {self.limit:,.0f}"


def surroundings(run: Run, census: Census) -> dict[str, Any]:
    """Return the context of the templates in `SURROUNDINGS`."""
    # The header and the panel both show the promotions.
    promotions = Promotion.objects.all() if census.has_promotions else Promotion.objects.none()
    prefetch_related_objects([run], Prefetch("promotions", promotions))
    children = _children(run) if census.has_children else {"children": [], "child_cards": []}
    return {
        "meters": _meters(run, total_usage(run) if census.has_children else run.usage),
        "changing": changes.latest(run, has_children=census.has_children),
        "message_is_read": steering.message_would_be_read(run),
        "successor": thread.successor(run) if census.has_a_thread else None,
        "open_card": steering.card_before_a_message(run),
        "is_being_copied": drafts.is_being_copied(run),
        "whereabouts": changes.where_they_are(run),
        "idle_draft": None if run.parent_id else drafts.idle_draft_of(run.conversation),
        "cached_share": _cached_share([run, *children["children"]]),
        **model_choice.menu(run),
        **_plan(run, census),
        **children,
    }


def _cached_share(runs: Sequence[Run]) -> int | None:
    """Return the percentage of their input tokens that providers read from their caches."""
    sent = sum(run.input_tokens for run in runs)
    return 100 * sum(run.cached_tokens for run in runs) // sent if sent else None


def _meters(run: Run, usage: Mapping[str, float]) -> list[Meter]:
    """A runbook's own steps use no turns, tokens or money."""
    names = {"cost_usd": "cost", "tool_calls": "tool calls", "seconds": "seconds of work"}
    for_models = ("turns", "tokens", "cost_usd")
    return [
        Meter(names.get(key, key), usage[key], limit)
        for key, limit in run.budget.items()
        if key not in for_models or run.kind.pursues_a_goal or usage["tokens"]
    ]


def _plan(run: Run, census: Census) -> dict[str, Any]:
    """Return the plan. Of a long one, only the tasks around the one in progress are shown."""
    total = census.tasks_listed or 0
    passed = total - (census.tasks_open or 0)
    first = max(min(passed - 3, total - _TASKS_SHOWN), 0)
    tasks = list(run.tasks.filter(position__gte=first)[:_TASKS_SHOWN]) if total else []
    return {"tasks": tasks, "progress": census.progress, "tasks_hidden": total - len(tasks)}


def _children(run: Run) -> dict[str, Any]:
    """Return the child runs, with their open cards and their last few decided cards."""
    runs = as_rows(run.descendants().order_by("created_at"), 0, 100)
    cards = Approval.objects.filter(run__in=[child.pk for child in runs])
    closed = cards.exclude(closed_at=None).order_by("-closed_at").values_list("pk", flat=True)[:3]
    shown = cards.filter(Q(closed_at=None) | Q(pk__in=list(closed)))
    return {"children": runs, "child_cards": inbox.views(shown, 2 * inbox.AT_ONCE)}


def stream(run: Run, window: Window, census: Census) -> list[Fragment]:
    """Return what happened in the window, in a constant number of queries."""
    span = window.condition & Q(seq__lte=run.seq)
    notices = run.events.filter(span, type__in=NOTICE_TYPES)
    return _in_order(
        _steps(run, span),
        _cards(run, span),
        _turns(run, span) if census.has_turns else [],
        _messages(run, span) if census.has_messages else [],
        _notices(notices),
    )


def up_to(step: Call, window: Window) -> list[Fragment]:
    """Return the steps and texts that a fork from `step` shares with the step's run."""
    run, from_first = step.run, Q(seq__gte=window.first)
    steps = _steps(run, from_first & Q(finished_at__lte=step.finished_at))
    until_then = from_first & Q(created_at__lte=step.finished_at)
    return _in_order(steps, _turns(run, until_then), _messages(run, until_then))


def changed_by(run: Run, events: Sequence[Event], window: Window) -> list[Fragment]:
    """Return the fragments in the window that these events made or changed."""

    def named(key: str, draw: Callable[[Run, Q], list[Fragment]]) -> list[Fragment]:
        ids = {event.data[key] for event in events if event.data.get(key)}
        which = Q(pk__in=ids)
        if key == "call" and any(event.type == "undo" for event in events):
            which |= Q(undone_at__isnull=False)
        elif not ids:
            return []
        return draw(run, which & window.condition)

    return _in_order(
        named("call", _steps),
        named("approval", _cards),
        named("turn", _turns),
        named("message", _messages),
        _notices(event for event in events if event.seq <= (window.last or event.seq)),
    )


def unsettled(run: Run, window: Window, census: Census, sent: Container[int]) -> list[Fragment]:
    """Return the fragments of the stream that can change without an event that names them.

    A pause shows on the running step and on the open card, and a change of roles on that card.
    The undo of a child's call may be an event of its parent. Once a draft has ended, its steps can
    no longer be undone. `sent` has the places of the fragments that were drawn a moment ago.
    """
    calls = Q(finished_at=None, status=CallStatus.RUNNING) if census.has_a_running_call else Q()
    if run.parent_id:
        calls |= Q(undone_at__isnull=False)
    if run.draft and not run.draft.is_open:
        calls |= Q(tally__isnull=False)
    found = _steps(run, calls & window.condition) if calls else []
    if census.open_card_seq is not None and census.open_card_seq not in sent:
        open_card = Q(status=CardStatus.PENDING) & window.condition
        found += _cards(run, open_card, content_is_on_page=True)
    return found


def _steps(run: Run, which: Q) -> list[Fragment]:
    """A step that is one half of a pair comes with the other, as each depends on the other."""
    steps = run.calls.exclude(kind=CallKind.CONTROL).defer("facts")
    steps = steps.prefetch_related(Prefetch("observations", _ends_of_outputs()))
    calls = list(steps.filter(which))
    contexts: dict[str, dict[str, Any]] = {call.pk: {"call": call} for call in calls}
    for pair in asked_steps.pairs_among(calls, steps):
        contexts[pair.asked.pk] = {"call": pair.asked, "is_in_its_report": True}
        contexts[pair.reported.pk] = {"call": pair.reported, "asked": pair.asked}
    return [Fragment("runs/step.html", each, each["call"].seq) for each in contexts.values()]


def _cards(run: Run, which: Q, **context: Any) -> list[Fragment]:
    cards = run.approvals.filter(which).select_related("call__turn").prefetch_related("decisions")
    return [
        Fragment("cards/card.html", {"view": CardView(card), **context}, card.seq) for card in cards
    ]


def _turns(run: Run, which: Q) -> list[Fragment]:
    turns = run.turns.filter(which).exclude(text="", reasoning="", compaction__isnull=True)
    light = turns.defer("prompt", "transcript")
    return [Fragment("runs/turn.html", {"turn": turn}, turn.seq) for turn in light]


def _messages(run: Run, which: Q) -> list[Fragment]:
    messages = run.messages.filter(which)
    return [Fragment("runs/message.html", {"message": each}, each.seq) for each in messages]


@cache  # it is slow to build, and is only ever copied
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
