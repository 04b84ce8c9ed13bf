"""A model's first change, made with no plan, becomes a plan of one task: the goal itself."""

from runs.engine.state import call_fields, calls, tasks
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, Run
from runs.planners.controls import Plan
from runs.planners.model.prompts import IMPLIED_TASK

_DONE_WHEN = "The goal is met."


def plan_for(journal: Journal, call: Call) -> bool:
    """Propose the plan, which goes before the call. Returns False if that has already failed."""
    if journal.run.calls.filter(position=call.position, kind=CallKind.CONTROL).exists():
        return False
    call_fields.forget_preview(call)
    journal.set_call(call, CallStatus.PROPOSED)
    task = {"id": IMPLIED_TASK, "title": journal.run.title, "done_when": _DONE_WHEN}
    calls.derive(journal, call, kind=CallKind.CONTROL, tool=Plan.name, args={"tasks": [task]})
    return True


def waiting_for(plan: Call) -> Call | None:
    """Return the call that a plan was made for. It is None if the planner made the plan itself."""
    if plan.position == plan.number:
        return None
    return Call.objects.filter(run=plan.run_id, position=plan.position, finished_at=None).earliest(
        "number"
    )


def complete_its_task(journal: Journal, summary: str) -> None:
    """A model that finishes says that the goal is met, so it need not also report this task."""
    task = tasks.in_progress(journal.run)
    is_implied = task and task.key == IMPLIED_TASK and _has_an_implied_plan(journal.run)
    if task and is_implied and not task.check_command and tasks.has_evidence(task, []):
        tasks.complete(journal, task, summary)


def _has_an_implied_plan(run: Run) -> bool:
    latest = run.calls.filter(tool=Plan.name, status=CallStatus.SUCCEEDED).latest("number")
    return latest.position != latest.number
