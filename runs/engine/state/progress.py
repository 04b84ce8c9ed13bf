"""Watching a model's run for progress, and stopping it at a card when there is none.

Each result gets a mark, which is a short hash. A mark that the run has not had before is progress.
After some turns without progress the model is nudged, and after more a `stuck` card opens. The
counts are a `stuck.ProgressRecord`, which is stored in `Run.watch`.
"""

import json

from runs.engine.state import call_fields, cards, stuck
from runs.engine.state.journal import Journal
from runs.engine.state.stuck import ProgressRecord
from runs.models import RECORDS, Call, CallKind, CardKind, Choice, Run, statements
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


def note_result(run: Run, call: Call, output: str, *, ok: bool, ran: bool) -> None:
    """Give a finished call its mark, and count it as progress if the mark is new to the run."""
    if not call.by_model and call.kind not in RECORDS:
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
    never_started = call.kind != CallKind.CONTROL and not call.started_at
    cannot_count = call.flaw or never_started or call.mark == Run.UNCHANGED
    if not cannot_count and not _MARKED.rows(run.pk, call.mark):
        note_progress(run)


def note_progress(run: Run) -> None:
    """Record that the current turn has made progress."""
    if run.watch:
        _update(run, progressed=True)


def begin_turn(run: Run, limit: int) -> None:
    run.watch = dict(vars(ProgressRecord(**run.watch).begin_turn(limit)))


def begin_step(run: Run, limit: int) -> None:
    """Each result that a hosted agent reports counts as a turn."""
    run.watch = dict(vars(ProgressRecord(**run.watch).end_turn().begin_turn(limit)))


def start_afresh(run: Run) -> None:
    run.watch = {}


def check_before_turn(journal: Journal, limit: int) -> str | None:
    """Close the last turn's record, and return the nudge for the model, or "" if it needs none.

    If the run is stuck, open a card and return None.
    """
    run = journal.run
    record = ProgressRecord(**run.watch).end_turn()
    run.watch = dict(vars(record))
    if not record.is_stuck(limit):
        return NUDGE if record.needs_nudge(limit) else ""
    pattern = _pattern(run, record)
    waited = record.waits >= stuck.WAITS_WITHOUT_PROGRESS
    if run.kind.hosts_an_agent:  # it may have been too quick to be nudged
        reason = f"{count(record.idle, 'step')} brought no progress."
    else:
        how_long = count(record.waits, "wait") if waited else count(record.idle, "turn")
        reason = f"{how_long} brought no progress, in spite of a nudge."
    cards.open_card(
        journal,
        CardKind.STUCK,
        [Choice.ANSWER, Choice.STOP],
        reasons=[reason, *pattern],
    )
    return None


def _pattern(run: Run, record: ProgressRecord) -> list[str]:
    """Describe the run's latest calls for the `stuck` card, or the cycle that they repeat."""
    turns = run.turns.order_by("-seq").values_list("after_call", flat=True)
    since = min(turns[: max(record.idle, record.waits) + 1], default=0)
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
