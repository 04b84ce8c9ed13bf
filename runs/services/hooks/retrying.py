"""Trying a delivery from the log again: only to see what would become of it, or for real."""

from dataclasses import dataclass

from runs.engine.context.tool_context import context_for
from runs.errors import Conflict, Unanswered
from runs.models import DeliveryOutcome, HookDelivery, Role, Run
from runs.senders import reading
from runs.services.access import Actor, find
from runs.services.hooks import receiving
from runs.services.hooks.judging import judge
from runs.shapes import expressions


@dataclass(frozen=True)
class Trial:
    passes: bool  # the filter
    outcome: DeliveryOutcome
    reason: str
    key: str
    title: str
    run: Run | None


def check(*, actor: Actor, delivery_id: str, **instead: str) -> Trial:
    """Say what would become of the delivery now, and change nothing.

    `instead` may have a `when`, a `key` and a `title`, to use in place of the trigger's.
    """
    delivery = _copy_of(find(actor.as_starter, HookDelivery, delivery_id, Role.OPERATOR))
    trigger = delivery.trigger
    for name in instead.keys() & {"when", "key", "title"}:
        setattr(trigger, name, expressions.check(name, instead[name]))
    judgement = judge(delivery)
    return Trial(
        passes=not reading.why_filtered(trigger, delivery.payload),
        outcome=judgement.outcome,
        reason=judgement.reason,
        key=judgement.key,
        title=reading.title_of(trigger, delivery.payload),
        run=judgement.run,
    )


def retry(*, actor: Actor, delivery_id: str) -> HookDelivery:
    """Take the delivery as if its sender had sent it again now. Returns its new entry."""
    delivery = _copy_of(find(actor.as_starter, HookDelivery, delivery_id, Role.OPERATOR))
    delivery.retried_by = actor.name
    try:
        return receiving.take(delivery, context_for(delivery.trigger.workspace))
    except Unanswered as refusal:  # a client would take its status to mean that Helix is down
        raise Conflict(refusal.message) from None


def why_not(delivery: HookDelivery) -> str:
    if delivery.payload is None:
        return "Helix did not read this delivery's payload, so only its sender can try it again."
    return ""


def _copy_of(entry: HookDelivery) -> HookDelivery:
    if why := why_not(entry):
        raise Conflict(why)
    return HookDelivery(
        trigger=entry.trigger,
        event=entry.event,
        delivery_id=entry.delivery_id,
        payload=entry.payload,
        digest=entry.digest,
    )
