"""Making a run. Every run is made here, so that none misses what it takes from its cause."""

from typing import Any

from runs.engine import budgets
from runs.models import Run, Workspace


def new_run(workspace: Workspace, *, cause: Run | None = None, **fields: Any) -> Run:
    """An unsaved run, for `lifecycle.begin`. `fields` replace what it would inherit.

    `cause` is the run that led to it: by delegating, by firing a trigger, or by making a promotion
    whose outcome it checks. What a person or a schedule starts has no cause.
    """
    inherited = _inherited(cause, fields) if cause else {}
    values = {"budget": budgets.for_a_run(workspace, {}), **inherited, **fields}
    return Run(workspace=workspace, **values)


def _inherited(cause: Run, fields: dict[str, Any]) -> dict[str, Any]:
    if "trigger" in fields:
        # The trigger's owner chose its work, so it is not the run of any one user.
        return {"started_by": cause.started_by, "trigger_depth": cause.trigger_depth + 1}
    values = {
        "started_by": cause.started_by,
        "trigger_depth": cause.trigger_depth,
        "user_id": cause.user_id,
    }
    if "delegated_by" in fields:
        values |= {
            "parent": cause,
            "root_id": cause.family_id,
            "depth": cause.depth + 1,
            "planner": cause.planner,
            "step_by_step": cause.step_by_step,
        }
    return values
