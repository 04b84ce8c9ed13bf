"""The loop: recon, plan, then execute and evaluate task by task, then synthesize.

All of its state is stored in the database, so any driver can take over a run at any point.
"""

import os

from django.utils import timezone

from runs.engine import lifecycle
from runs.engine.calls import side_by_side
from runs.engine.context.permissions import permissions_in
from runs.engine.drafts import clones, entering, neighbours
from runs.engine.hosting import following
from runs.engine.jobs import Steps, off_thread
from runs.engine.planning import controls, recon, turns
from runs.engine.state import budgets, call_fields, calls, cards, tasks
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, Mark, Phase, RunStatus
from runs.planners.registry import planner_for

HANDED_BACK = "Its worker is stopping."


def control(journal: Journal) -> Steps[None]:  # noqa: C901
    """Drive a run until it ends, or has to wait for a person or a timer."""
    run = journal.run
    planner = planner_for(run)
    if warm_up := planner.warm_up():
        yield from off_thread(warm_up)
    created = calls.marked_paths(run, Mark.CREATED)
    needs_its_draft = permissions_in(journal).in_draft
    yield from clones.wait_until_ready(journal)
    yield from neighbours.warn_both(journal)
    lifecycle.honour_request(journal)
    call = calls.next_call(run)
    while run.status == RunStatus.RUNNING:
        between_calls = call is None or call.phase is not Phase.COMMITTED
        if between_calls and journal.draining:
            journal.set_status(RunStatus.QUEUED, reason=HANDED_BACK)
        elif between_calls and not os.path.isdir(run.workspace.root):
            cards.ask(journal, f"The folder {run.workspace.root} is gone. Restore it, then answer.")
        elif needs_its_draft:
            needs_its_draft = not (yield from entering.enter(journal))
        elif planner.wants_recon and not run.recon:
            run.recon = yield from off_thread(recon.prepare(run))
        elif call is None and run.kind.hosts_an_agent:
            call = yield from following.follow(journal, planner)
        elif call is None:
            call = yield from turns.consult(journal, planner)
        elif not _may_start_now(journal, call):
            pass  # the run is no longer running, so the loop ends
        elif call.kind == CallKind.CONTROL:
            yield from controls.carry_out(journal, call, planner)
            call = calls.next_call(run, after=call)
        else:
            yield from side_by_side.advance(journal, call, planner, created)
            call = calls.next_call(run, after=call)
        lifecycle.honour_request(journal)


def _may_start_now(journal: Journal, call: Call) -> bool:
    """Return whether the call may start. If not, the run now sleeps or waits at a budget card."""
    run = journal.run
    if call.is_retry:
        if not budgets.allows(journal, budgets.FOR_A_RETRY):
            return False
        budgets.spend(run, retries=1)
        call_fields.note_retry_as_paid(call)
        call.save(update_fields=["is_retry"])
    if call.not_before and call.not_before > timezone.now():
        journal.set_status(RunStatus.SLEEPING, wake_at=call.not_before)
        return False
    # One reply may finish a task and go on with the next, so the call's task is chosen only now.
    call_fields.assign_to(call, call.task or tasks.in_progress(run))
    return True
