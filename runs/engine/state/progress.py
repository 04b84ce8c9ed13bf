"""Watching a model's run for progress, and stopping it at a card when there is none."""

import json

from runs.engine.state import call_fields, cards, stuck
from runs.engine.state.journal import Journal
from runs.engine.state.stuck import ProgressRecord
from runs.models import Call, CallKind, CardKind, Choice, Run, statements
from runs.planners.controls import Plan
from tools.builtin.wait import wait
from tools.core.text import count, shorten

NUDGE = (
    "Your last turns brought nothing new: the same results, and no change. Do something different, "
    "replan, or ask the operator with helix_ask. Otherwise the run will be stopped as stuck."
)
_MARKED = statements.Query(
    lambda run, mark: Call.objects.filter(run=run, mark=mark).values_list("pk")[:1]
)


def note(run: Run, call: Call, output: str, *, ok: bool, ran: bool) -> None:
    """Progress is a workspace state or an observation that the run has not seen before."""
    if not call.by_model:
        return
    if call.tool == wait.name and ok:
        call_fields.set_progress_mark(call, "wait")
        _update(run, waited=True)
        return
    if call.tool == Plan.name and ok:
        mark = "plan"  # only the first is progress, or replanning could go on for ever
    elif call.tally:
        mark = run.state
    else:
        # Failing in the same way with other arguments is nothing new.
        mark = stuck.mark_of(json.dumps([call.tool, call.args]) if ran else call.tool, output)
    call_fields.set_progress_mark(call, mark)
    senseless = call.kind != CallKind.CONTROL and not call.started_at
    worthless = call.flaw or senseless or call.mark == Run.UNCHANGED
    if not worthless and not _MARKED.rows(run.pk, call.mark):
        made(run)


def made(run: Run) -> None:
    if run.watch:
        _update(run, progressed=True)


def begin_turn(run: Run, limit: int) -> None:
    run.watch = dict(vars(ProgressRecord(**run.watch).begin_turn(limit)))


def start_afresh(run: Run) -> None:
    run.watch = {}


def take_stock(journal: Journal, limit: int) -> str | None:
    """Before a turn: what to tell the model, if anything. None: the run now waits at a card."""
    run = journal.run
    watch = ProgressRecord(**run.watch).end_turn()
    run.watch = dict(vars(watch))
    if not watch.is_stuck(limit):
        return NUDGE if watch.needs_nudge(limit) else ""
    pattern = _pattern(run, watch)
    waited = watch.waits >= stuck.WAITS_WITHOUT_PROGRESS
    lapse = count(watch.waits, "wait") if waited else count(watch.idle, "turn")
    cards.open_card(
        journal,
        CardKind.STUCK,
        [Choice.ANSWER, Choice.STOP],
        reasons=[f"{lapse} brought no progress, in spite of a nudge.", *pattern],
    )
    return None


def _pattern(run: Run, watch: ProgressRecord) -> list[str]:
    turns = run.turns.order_by("-seq").values_list("after_call", flat=True)
    since = min(turns[: max(watch.idle, watch.waits) + 1], default=0)
    latest = run.calls.filter(position__gt=since).exclude(mark="").order_by("-position", "-number")
    calls = list(latest.prefetch_related("observations")[:24])[::-1]
    if not calls:
        return ["The model keeps replying without a tool call."]
    length = stuck.cycle_in([call.mark for call in calls])
    heading = "It keeps repeating this:" if length else "Its last calls were:"
    return [heading, *map(_describe, calls[-(length or 5) :])]


def _describe(call: Call) -> str:
    result = "".join(seen.output for seen in list(call.observations.all())[-1:])
    what = f"`{call.tool} {shorten(call.gist, 100)}`"
    return f"{what} → {call.status}: {shorten(result, 200)}".removesuffix(": ")


def _update(run: Run, **changes: bool) -> None:
    run.watch = run.watch | changes
