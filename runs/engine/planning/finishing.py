"""Ending a run. A claim to be done is verified first, and a draft goes to its review."""

from runs.engine import lifecycle
from runs.engine.context.changes import net_changes
from runs.engine.drafts import closing
from runs.engine.jobs import Steps, lock_workspace, off_thread
from runs.engine.planning import handing_in, report, verifying
from runs.engine.planning.dossier import dossier_on
from runs.engine.state import call_fields, calls, first_call, tasks
from runs.engine.state.journal import Journal
from runs.models import (
    Approval,
    Call,
    CallStatus,
    Decision,
    DraftStatus,
    Ending,
    Run,
    RunStatus,
)
from runs.planners.base import Planner
from tools.changes.preview import Preview
from tools.core.errors import Refused
from tools.core.text import some


def finish(journal: Journal, call: Call, summary: str, planner: Planner) -> Steps[None]:
    """Complete the run, or raise Refused. The call stays open during a check or a card."""
    run = journal.run
    if handing_in.owns_a_draft(run) and (merge := handing_in.merge_for(call)):
        yield from _finish_after_merge(journal, call, merge)
        return
    first_call.complete_its_task(journal, summary)
    _require_nothing_open(run, call)
    if call.by_model and not verifying.checks_still_pass(journal, call, planner):
        return
    changes = yield from off_thread(net_changes(run, with_diffs=call.by_model))  # for the critic
    if not (yield from verifying.workspace_checks_pass(journal, call, changes)):
        return
    reviewed = ""
    if call.by_model and not call.consent:
        review = yield from verifying.ask_the_critic(
            journal, planner, dossier_on(run, summary, changes)
        )
        if review and review.admitted:
            ending = Ending.PARTIAL if changes.files else Ending.BLOCKED
            yield from fall_short(journal, call, summary, ending, review.reason)
            return
        if review is None or not verifying.passes_review(journal, call, review):
            return
        _require_nothing_open(run, call)
        reviewed = review.reason
    needs_a_merge = handing_in.owns_a_draft(run) and (yield from handing_in.has_changes(journal))
    if run.request:  # a pause or a cancel that came meanwhile goes first
        return
    if needs_a_merge:
        _require_nothing_open(run, call)
        doubts = report.compile(run, summary, report.listed(changes), reviewed).not_verified
        handing_in.propose_merge(journal, call, summary, reviewed, doubts)
        return
    if handing_in.owns_a_draft(run) and not closing.has_processes(run.draft_id):
        closing.close_with_its_run(journal, DraftStatus.UNCHANGED)
    _end(journal, call, RunStatus.COMPLETED, summary, changes, reviewed)


def _finish_after_merge(journal: Journal, call: Call, merge: Call) -> Steps[None]:
    """End the run, or raise Refused so that its model goes on in the draft."""
    run, is_merged = journal.run, merge.status == CallStatus.SUCCEEDED
    if not is_merged and (call.by_model or merge.status != CallStatus.REJECTED):
        raise Refused(handing_in.why_not_merged(merge))
    changes = yield from off_thread(net_changes(run, with_diffs=False))
    yield from lock_workspace()  # for a run that follows
    if not is_merged:  # it was sent back to a planner that cannot be told, such as a runbook
        handing_in.follow_up(run, merge.note, f"Revise: {run.conversation.title}")
    else:
        handing_in.pass_on_late_messages(run, merge)
    summary, critic = merge.args["summary"], merge.args["critic"]
    _end(journal, call, RunStatus.COMPLETED, summary, changes, critic)


def fail(journal: Journal, call: Call, summary: str) -> Steps[None]:
    changes = yield from off_thread(net_changes(journal.run, with_diffs=False))
    _end(journal, call, RunStatus.FAILED, summary, changes, ending=None)


def fall_short(
    journal: Journal, call: Call, summary: str, ending: Ending, reviewed: str = ""
) -> Steps[None]:
    """End a run whose planner says that it has not met the goal. That claim needs no critic."""
    changes = yield from off_thread(net_changes(journal.run, with_diffs=False))
    _require_no_unread_message(journal.run, call)
    _end(journal, call, RunStatus.FAILED, summary, changes, reviewed, ending)


def hear_answer(journal: Journal, card: Approval, decision: Decision) -> None:
    """Carry out a person's answer to the critic's objection."""
    call = card.call
    assert call
    journal.run.objections = 0
    if decision.comment.strip().lower() == verifying.ACCEPT:
        call_fields.give_consent(call, card)
        journal.set_call(call, CallStatus.PROPOSED)
    else:
        calls.observe(journal, call, card.question_detail.objection, ok=False)
        lifecycle.tell(journal, decision.comment)


def _end(
    journal: Journal,
    call: Call,
    status: RunStatus,
    summary: str,
    changes: Preview,
    reviewed: str = "",
    ending: Ending | None = Ending.DONE,
) -> None:
    calls.observe(journal, call, "", ok=True)
    result = report.compile(journal.run, summary, report.listed(changes), reviewed)
    result.ending = ending or ""
    lifecycle.end(journal, status, result.model_dump(mode="json"))


def _require_nothing_open(run: Run, call: Call) -> None:
    if still_open := tasks.open_keys(run):
        raise Refused(
            f"These tasks are still open: {some(still_open)}. Finish them, replan, or ask the "
            f"operator. {verifying.IF_IT_CANNOT}"
        )
    _require_no_unread_message(run, call)


def _require_no_unread_message(run: Run, call: Call) -> None:
    if call.by_model and run.messages.filter(heard=False).exists():
        raise Refused("The operator has said something new. Read it first.")
