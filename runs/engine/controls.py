"""Carrying out a planner's controls: plan, task done, ask and finish."""

from runs.engine import calls, cards, lifecycle, plans, tasks
from runs.engine.journal import Journal
from runs.models import Call, CallKind, CallStatus, RunStatus, Task, TaskStatus
from runs.planners import controls
from runs.planners.base import Planner
from runs.planners.controls import Ask, Fail, Finish, Plan, TaskDone
from tools.errors import Refused
from tools.text import some, suggest
from tools.validation import parse_arguments


def carry_out(journal: Journal, call: Call, planner: Planner) -> None:
    try:
        if call.flaw:
            raise Refused(call.flaw)
        known = controls.FOR_MODELS if call.by_model else controls.ALL
        match parse_arguments(known[call.tool], call.args):
            case Plan() as plan:
                plans.propose(journal, call, plan)
            case TaskDone() as done:
                _evaluate(journal, call, done, planner)
            case Ask(question=question):
                cards.ask(journal, question, call)
            case Finish(summary=summary):
                _finish(journal, call, summary)
            case Fail(summary=summary):
                calls.observe(journal, call, "", ok=True)
                lifecycle.end(journal, RunStatus.FAILED, {"summary": summary})
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
        if not call.by_model:
            # A deterministic planner would only say the same again.
            lifecycle.end(journal, RunStatus.FAILED, {"summary": f"{call.tool}: {error}"})


def _evaluate(journal: Journal, call: Call, done: TaskDone, planner: Planner) -> None:
    task = _task_to_finish(journal, done.id)
    if task.status == TaskStatus.COMPLETED:
        calls.observe(journal, call, f"Task {task.key!r} is already completed.", ok=True)
        return
    if task.check_command:
        if not _check_passed(journal, call, task, planner):
            return
    elif not tasks.has_evidence(task, done.cites or []):
        raise Refused(
            f"Task {task.key!r} has no successful call to show that it is done. Do the work, or "
            "name in `cites` the earlier calls that show it."
        )
    following = tasks.complete(journal, task, done.summary)
    calls.observe(
        journal, call, f"Task {task.key!r} is completed. {plans.whats_next(following)}", ok=True
    )

    if call.by_model and journal.run.runbook:
        calls.drop_open_calls(journal, "Not run: your step was already done.")


def _task_to_finish(journal: Journal, key: str) -> Task:
    planned = journal.run.tasks.filter(accepted=True).exclude(status=TaskStatus.SKIPPED)
    task = planned.filter(key=key).first()
    if task is None:
        raise Refused(f"There is no task {key!r}. {suggest(key, tasks.open_keys(journal.run))}")
    if task.status == TaskStatus.PENDING and journal.run.runbook:
        raise Refused(f"Task {key!r} is not your step.")
    if unmet := tasks.unmet_needs(task):
        raise Refused(f"Task {key!r} needs these to be done first: {some(unmet)}.")
    return task


def _check_passed(journal: Journal, call: Call, task: Task, planner: Planner) -> bool:
    """The check is a call like any other. Until it has a result, the control stays open."""
    attempts = journal.run.calls.filter(position=call.position, kind=CallKind.CHECK)
    check = attempts.order_by("number").last()
    if check is None:
        args = {"command": planner.check_for(task)}
        calls.derive(journal, call, task=task, kind=CallKind.CHECK, tool="shell", args=args)
        return False
    if check.status == CallStatus.SUCCEEDED:
        return True
    output = "".join(seen.text for seen in check.observations.reverse()[:1])
    message = (
        f"Task {task.key!r} is not done: its check failed.\n$ {check.args['command']}\n{output}"
    )
    calls.observe(journal, call, message, ok=False)
    return False


def _finish(journal: Journal, call: Call, summary: str) -> None:
    run = journal.run
    if still_open := tasks.open_keys(run):
        raise Refused(
            f"These tasks are still open: {some(still_open)}. Finish them, replan, or ask the "
            "operator."
        )
    if call.by_model and run.messages.filter(heard=False).exists():
        raise Refused("The operator has said something new. Read it first.")
    calls.observe(journal, call, "", ok=True)
    lifecycle.end(journal, RunStatus.COMPLETED, {"summary": summary})
