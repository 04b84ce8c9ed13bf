"""A task's check, and a workspace's. Each is a `shell` call, which the controller proposes."""

from collections.abc import Iterable

from django.db.models import Q
from django.utils import timezone

from runs.engine.context.changes import last_change
from runs.engine.state import calls
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, Run, Task
from runs.planners.base import Planner


def result_for(journal: Journal, control: Call, task: Task, planner: Planner) -> Call | None:
    """Return the check that ran for a control call, such as `helix_finish`.

    If none has run yet, propose the check and return None. The check then runs before the control
    is carried out again.
    """
    attempts = journal.run.calls.filter(position=control.position, kind=CallKind.CHECK, task=task)
    if check := attempts.order_by("number").last():
        return check
    args = planner.check_for(task)
    calls.derive(journal, control, task=task, kind=CallKind.CHECK, tool="shell", args=args)
    return None


def result_of_command(journal: Journal, finish: Call, command: str) -> Call | None:
    """The same, for one of the workspace's checks. A task's check may have passed it already."""
    run, args = journal.run, {"command": command}
    since = last_change(run) or timezone.now()
    has_passed = Q(status=CallStatus.SUCCEEDED, task__isnull=False, finished_at__gt=since)
    made = run.calls.filter(Q(position=finish.position) | has_passed, kind=CallKind.CHECK)
    alike = [check for check in made.order_by("number") if check.args == args]
    if not alike:
        calls.derive(journal, finish, task=None, kind=CallKind.CHECK, tool="shell", args=args)
        return None
    edits = made.filter(consent__call=alike[-1]).order_by("number")
    return edits.last() or alike[-1]


def latest_of_the_workspace(run: Run) -> list[Call]:
    """Return the last call of each of the workspace's checks that the run has made."""
    made = run.calls.filter(kind=CallKind.CHECK, task=None, finished_at__isnull=False)
    ended = made.filter(status__in=(CallStatus.SUCCEEDED, CallStatus.FAILED)).order_by("number")
    return list({call.args["command"]: call for call in ended.defer("facts", "subject")}.values())


def latest(tasks: Iterable[Task]) -> dict[Task, Call]:
    """Return the last check that ended, for each of the tasks that has one."""
    by_id = {task.pk: task for task in tasks if task.check_command}
    ended = Call.objects.filter(
        run__in={task.run_id for task in by_id.values()},
        kind=CallKind.CHECK,
        status__in=(CallStatus.SUCCEEDED, CallStatus.FAILED),
    )
    last = {call.task_id: call for call in ended.defer("facts", "subject").order_by("number")}
    return {task: last[pk] for pk, task in by_id.items() if pk in last}


def outdated(run: Run, tasks: Iterable[Task]) -> list[Task]:
    """Return the tasks whose check last ran before the workspace last changed."""
    changed_at = last_change(run)
    return [
        task
        for task, check in latest(tasks).items()
        if changed_at and check.finished_at and check.finished_at < changed_at
    ]
