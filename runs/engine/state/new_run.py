"""Creating runs. Every run is created here, so that each inherits the right fields."""

from typing import Any

from django.utils import timezone

from runs.engine.state import budgets
from runs.engine.state.journal import Journal
from runs.errors import Conflict
from runs.models import HELIX, Conversation, Run, Workspace


def make(workspace: Workspace, *, cause: Run | None = None, **fields: Any) -> Run:
    """Build an unsaved run, to be passed to `begin`. `fields` replace what it would inherit.

    `cause` is the run that led to the new one: by delegating, by firing a trigger, or by making a
    promotion whose outcome needs checking. A run that a person or a schedule starts has no cause.
    """
    inherited = _inherited(cause, fields) if cause else {}
    values = {"budget": budgets.for_a_run(workspace, {}), **inherited, **fields}
    return Run(workspace=workspace, **values)


def begin(run: Run, conversation: Conversation) -> None:
    """Queue a new run. If the conversation has earlier runs, hold the workspace's lock."""
    run.conversation, run.created_at = conversation, timezone.now()
    run.usage = dict.fromkeys(run.budget, 0)
    run.save()
    if run.parent_id:
        Journal.begin(run, HELIX)
    else:
        Journal.begin(run, run.started_by, level=conversation)


def already_begun(run: Run) -> Run | None:
    """Return the earlier run that has this unsaved run's idempotency key, if there is one."""
    key = run.idempotency_key
    earlier = Run.objects.filter(idempotency_key=key).exclude(idempotency_key="").first()
    if earlier and earlier.request_hash != run.request_hash:
        raise Conflict("This Idempotency-Key was already used for a different request.")
    return earlier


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
            "draft_id": cause.draft_id,
            "planner": cause.planner,
            "step_by_step": cause.step_by_step,
        }
    return values
