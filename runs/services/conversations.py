"""Conversations, and the autonomy level that each has."""

from typing import Any

from django.db import transaction

from runs.engine.journal import Journal
from runs.models import FINAL, Autonomy, Conversation, Request, Role, Run, Threshold, Workspace
from runs.services import checks
from runs.services.access import Actor, find


def create(*, actor: Actor, workspace_id: str, **settings: Any) -> Conversation:
    """`settings` are those of `update`."""
    workspace = find(actor, Workspace, workspace_id, Role.OPERATOR)
    return Conversation.objects.create(workspace=workspace, **_clean(**settings))


def update(*, actor: Actor, conversation_id: str, **settings: Any) -> Conversation:
    """A change takes effect at the next call. It never answers a card that is open."""
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    changes = {k: v for k, v in _clean(**settings).items() if getattr(conversation, k) != v}
    with transaction.atomic():
        Conversation.objects.filter(pk=conversation.pk).update(**changes)
        if changes and (run := active_run(conversation)):
            with Journal.open(run.pk, actor.name) as journal:
                journal.emit("conversation.changed", **changes)
    conversation.refresh_from_db()
    return conversation


def active_run(conversation: Conversation) -> Run | None:
    """Not one that is being cancelled: it will hear nothing more."""
    going_on = (
        conversation.runs.filter(parent=None)
        .exclude(status__in=FINAL)
        .exclude(request=Request.CANCEL)
    )
    return going_on.order_by("created_at", "pk").first()


def _clean(
    *, autonomy: str | None = None, threshold: str | None = None, stuck_turns: int | None = None
) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if autonomy is not None:
        values["autonomy"] = checks.one_of("autonomy", autonomy, Autonomy)
    if threshold is not None:
        values["threshold"] = checks.one_of("threshold", threshold, Threshold)
    if stuck_turns is not None:
        values["stuck_turns"] = checks.stuck_turns(stuck_turns)
    return values
