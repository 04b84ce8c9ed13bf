"""Carrying out controls: the calls with which a planner acts on the run, not the workspace."""

from datetime import timedelta

from django.utils import timezone

from runs.engine import lifecycle
from runs.engine.jobs import Steps
from runs.engine.planning import checks, delegation, finishing, plans
from runs.engine.promotions import outcomes
from runs.engine.state import calls, cards, tasks
from runs.engine.state.journal import Journal
from runs.models import Call, CallStatus, Ending, RunStatus, Task, TaskStatus
from runs.planners import controls
from runs.planners.base import Planner
from runs.planners.controls import (
    Answer,
    Ask,
    Control,
    Delegate,
    Fail,
    Finish,
    Handoff,
    Plan,
    Rest,
    Settle,
    StartWatching,
    TaskDone,
)
from tools.core.errors import Refused
from tools.core.text import some, suggest
from tools.core.validation import parse_arguments


def carry_out(journal: Journal, call: Call, planner: Planner) -> Steps[None]:
    try:
        if call.flaw:
            raise Refused(call.flaw)
        known = controls.FOR_MODELS if call.by_model else controls.ALL
        yield from _dispatch(journal, call, parse_arguments(known[call.tool], call.args), planner)
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
        if not call.by_model:
            # A deterministic planner would only say the same again.
            lifecycle.end(journal, RunStatus.FAILED, {"summary": f"{call.tool}: {error}"})


def _dispatch(journal: Journal, call: Call, control: Control, planner: Planner) -> Steps[None]:  # noqa: C901
    match control:
        case Plan():
            yield from plans.propose(journal, call, control)
        case TaskDone():
            _evaluate(journal, call, control, planner)
        case Ask():
            cards.ask(journal, control.question, call)
        case Answer():
            calls.observe(journal, call, control.text, ok=control.ok)
        case Delegate():
            delegation.delegate(journal, call, control)
        case Handoff():
            yield from delegation.hand_off(journal, call, control)
        case Rest():
            calls.observe(journal, call, "", ok=True)
            journal.set_status(
                RunStatus.SLEEPING, wake_at=timezone.now() + timedelta(seconds=control.seconds)
            )
        case StartWatching():
            lifecycle.cancel_earlier_watchers(journal.run)
            calls.observe(journal, call, "", ok=True)
        case Settle():
            outcomes.settle(journal.run, control.status)
            calls.observe(journal, call, "", ok=True)
        case Finish(ending=Ending.PARTIAL | Ending.BLOCKED as ending):
            yield from finishing.fall_short(journal, call, control.summary, ending)
        case Finish():
            yield from finishing.finish(journal, call, control.summary, planner)
        case Fail():
            yield from finishing.fail(journal, call, control.summary)


def _evaluate(journal: Journal, call: Call, done: TaskDone, planner: Planner) -> None:
    """Complete a task that the planner says is done, if its check or its calls confirm that."""
    task = _task_to_finish(journal, done.id)
    if task.status == TaskStatus.COMPLETED:
        calls.observe(journal, call, f"Task {task.key!r} is already completed.", ok=True)
        return
    if task.check_command:
        check = checks.result_for(journal, call, task, planner)
        if check is None:
            return
        if check.status != CallStatus.SUCCEEDED:
            message = (
                f"Task {task.key!r} is not done: its check failed.\n{calls.transcript_of(check)}"
            )
            calls.observe(journal, call, message, ok=False)
            return
    elif not tasks.has_evidence(task, done.cites or []):
        raise Refused(
            f"Task {task.key!r} has no successful call to show that it is done. Do the work, or "
            "name in `cites` the earlier calls that show it."
        )
    following = plans.whats_next(tasks.complete(journal, task, done.summary))
    calls.observe(journal, call, f"Task {task.key!r} is completed. {following}", ok=True)
    if call.by_model and journal.run.runbook:
        calls.drop_open_calls(journal, "Not run: your step was already done.")


def _task_to_finish(journal: Journal, key: str) -> Task:
    task = tasks.planned(journal.run, key)
    if task is None:
        raise Refused(f"There is no task {key!r}. {suggest(key, tasks.open_keys(journal.run))}")
    if task.status == TaskStatus.PENDING and journal.run.runbook:
        raise Refused(f"Task {key!r} is not your step.")
    if unmet := tasks.unmet_needs(task):
        raise Refused(f"Task {key!r} needs these to be done first: {some(unmet)}.")
    return task
