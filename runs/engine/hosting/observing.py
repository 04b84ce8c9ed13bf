"""Finding what a hosted agent has really changed, and recording it as Helix's own observation."""

import time
from dataclasses import replace

from runs.engine.drafts.copies import copy_of
from runs.engine.jobs import Steps, off_thread
from runs.engine.state import call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import CallKind
from runs.planners.base import Proposal
from tools import invoke
from tools.base import Result
from tools.changes.judging.judge import judge
from tools.core.risk import Risk
from tools.core.text import some
from tools.drafts.unrecorded import keep_originals, make_readable, unrecorded_changes
from tools.invoke import Outcome

TOOL = "changes"
_OUTPUT = "Helix found these changes by comparing the draft."
_SHORTEST_PAUSE_SECONDS = 5
_TIMES_AS_LONG_AS_A_LOOK = 10


def is_due(journal: Journal) -> bool:
    """An agent that reports nothing is looked at too, for a small share of the time."""
    return bool(time.monotonic() > journal.kept.get(TOOL, 0))


def look(journal: Journal, *, thoroughly: bool) -> Steps[Outcome | None]:
    """Return None if nothing has changed since the last record. Raises ToolError."""
    copy = copy_of(journal.run)
    context = copy.of_draft

    def compare() -> Outcome | None:
        # Even a frozen agent is treated as one that could swap a file for a link at any moment.
        draft = replace(copy.open(context), has_an_agent=True)
        if thoroughly:
            make_readable(draft.folder)
            keep_originals(draft)  # a copy that was made again after a restore has none yet
        try:
            changes = unrecorded_changes(draft, with_packages=thoroughly)
        except PermissionError:
            if thoroughly:
                raise
            return None  # a test at work may need a file to stay unreadable
        if not changes:
            return None
        found = Result(_OUTPUT, changes=changes, findings=judge(changes, context))
        outcome = invoke.outcome_of(context, found)
        context.blobs.settle()
        return outcome

    began = time.monotonic()
    outcome = yield from off_thread(compare)
    now = time.monotonic()
    journal.kept[TOOL] = now + max(
        _SHORTEST_PAUSE_SECONDS, (now - began) * _TIMES_AS_LONG_AS_A_LOOK
    )
    return outcome


def record(journal: Journal, found: Outcome | None) -> None:
    if found is None:
        return
    args = {"text": some(found.paths) or "Folders or installed packages"}
    call = calls.propose(journal, Proposal(TOOL, args, kind=CallKind.OBSERVED), None)
    risk = max((each.risk for each in found.findings), default=Risk.WRITE)
    call_fields.set_risk(call, risk, [f"It {each.reason}." for each in found.findings])
    call_fields.note_start(call)
    calls.note_changes(journal.run, call, found)
    calls.observe(journal, call, found.output, ok=True, changed=found.paths)
