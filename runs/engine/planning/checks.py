"""A task's check. It is a `shell` call like any other, which the controller proposes."""

from runs.engine.context.changes import last_change
from runs.engine.state import calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, Task
from runs.planners.base import Planner


def result_for(journal: Journal, control: Call, task: Task, planner: Planner) -> Call | None:
    """Return the check that ran for a control call, such as `helix_finish`.

    If none has run yet, propose the check and return None. The check then runs before the control
    is carried out again.
    """
    attempts = journal.run.calls.filter(position=control.position, kind=CallKind.CHECK, task=task)
    if check := attempts.order_by("number").last():
        return check
    args = {"command": planner.check_for(task)}
    calls.derive(journal, control, task=task, kind=CallKind.CHECK, tool="shell", args=args)
    return None


def latest(task: Task) -> Call | None:
    ended = task.calls.filter(
        kind=CallKind.CHECK, status__in=(CallStatus.SUCCEEDED, CallStatus.FAILED)
    )
    return ended.order_by("number").last()


def outdated(journal: Journal, tasks: list[Task]) -> list[Task]:
    """Return the tasks whose check last ran before the workspace last changed."""
    changed_at = last_change(journal.run)
    return [
        task
        for task in tasks
        if changed_at
        and (check := latest(task))
        and check.finished_at
        and check.finished_at < changed_at
    ]
