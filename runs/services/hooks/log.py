"""A trigger's log of deliveries. Its size is bounded, whatever is sent."""

from django.db.models import F, QuerySet
from django.utils import timezone

from runs import locks
from runs.errors import Unauthenticated
from runs.models import DeliveryOutcome, HookDelivery, Trigger
from runs.services.access import Actor
from runs.services.workspaces import triggers
from runs.shapes import validation

# Of each outcome, so that a flood of filtered deliveries does not push out those that were taken.
KEPT = 50


def of_trigger(*, actor: Actor, name: str, outcome: str = "") -> QuerySet[HookDelivery]:
    """Return the entries without their payloads, newest first."""
    entries = triggers.named(actor, name).deliveries.defer("payload").order_by("-created_at", "-id")
    if outcome:
        entries = entries.filter(outcome=validation.one_of("outcome", outcome, DeliveryOutcome))
    return entries


def add(delivery: HookDelivery) -> None:
    """Hold the workspace's lock."""
    delivery.save()
    alike = delivery.trigger.deliveries.filter(outcome=delivery.outcome)
    too_old = alike.order_by("-created_at", "-id").values_list("pk", flat=True)[KEPT:]
    HookDelivery.objects.filter(pk__in=list(too_old)).delete()


def count_stranger(trigger: Trigger, refusal: Unauthenticated) -> None:
    """Anyone can send such requests, so keep nothing of them but their number for each fault."""
    fault = {"outcome": DeliveryOutcome.UNAUTHENTICATED, "reason": refusal.message}
    with locks.workspace(trigger.workspace_id):
        alike = trigger.deliveries.filter(**fault)
        is_counted = alike.update(times=F("times") + 1, created_at=timezone.now())
        if not is_counted and Trigger.objects.filter(pk=trigger.pk).exists():
            add(HookDelivery(trigger=trigger, status=refusal.status, **fault))
