"""Making a run. Every run is made here, so that none misses what it takes from its cause."""

from typing import Any

from django.utils import timezone

from runs.engine.state import budgets
from runs.engine.state.journal import Journal
from runs.errors import Conflict
from runs.models import HELIX, Conversation, Run, Workspace


def make(workspace: Workspace, *, cause: Run | None = None, **fields: Any) -> Run:
    """An unsaved run, for `begin`. `fields` replace what it would inherit.

    `cause` is the run that led to it: by delegating, by firing a trigger, or by making a promotion
    whose outcome it checks. What a person or a schedule starts has no cause.
    """
    inherited = _inherited(cause, fields) if cause else {}
    values = {"budget": budgets.for_a_run(workspace, {}), **inherited, **fields}
    return Run(workspace=workspace, **values)


def begin(run: Run, conversation: Conversation) -> None:
    """Queue a new run. To follow earlier runs of a conversation, hold the workspace's lock."""
    run.conversation, run.created_at = conversation, timezone.now()
    run.usage = dict.fromkeys(run.budget, 0)
    run.save()
    if run.parent_id:
        Journal.begin(run, HELIX)
    else:
        Journal.begin(run, run.started_by, level=conversation)


def already_begun(run: Run) -> Run | None:
    """The run that an unsaved one's idempotency key has started before."""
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
            "planner": cause.planner,
            "step_by_step": cause.step_by_step,
        }
    return values
