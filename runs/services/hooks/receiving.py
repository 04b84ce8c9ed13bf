"""Taking in a sender's delivery: authenticating it, reading it, and acting on its judgement."""

from dataclasses import replace
from typing import Any

from runs import locks
from runs.audit.chain import sha256
from runs.data import vault
from runs.engine import triggers
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid, NotFound, Refusal, TooLarge, Unauthenticated
from runs.models import DeliveryOutcome, HookDelivery, Trigger
from runs.senders import reading
from runs.senders.base import Post
from runs.senders.registry import DIALECTS
from runs.services.hooks import log, repeats
from runs.services.hooks.judging import Judgement, judge
from tools.context import Context
from tools.core.text import shorten, storable, storable_json

_NO_SUCH_HOOK = "No trigger of this name takes webhooks."
_SHORTEST_REDACTED = 8  # a shorter secret would also match ordinary words


def receive(*, name: str, post: Post) -> HookDelivery:
    """Return the delivery's entry in the log. A Refusal is logged too, and then raised."""
    hooks = Trigger.objects.exclude(sender="").select_related("workspace", "runbook")
    if not (trigger := hooks.filter(name=storable(name)).first()):
        raise NotFound(_NO_SUCH_HOOK)
    secret = _authenticate(trigger, post)
    dialect, context = DIALECTS[trigger.sender], context_for(trigger.workspace)
    delivery = HookDelivery(
        trigger=trigger,
        event=storable(post.header(dialect.event_header))[:100],
        delivery_id=_fitted(storable(post.header(dialect.id_header))),
    )
    try:
        _fill(delivery, dialect.read(post), context, secret)
    except Invalid as refusal:
        return _settle(delivery, Judgement.refusing(refusal), None)
    return take(delivery, context)


def take(delivery: HookDelivery, context: Context) -> HookDelivery:
    """Judge an unsaved delivery that has its payload, and act on that."""
    trigger, payload = delivery.trigger, delivery.payload
    delivery.person = shorten(DIALECTS[trigger.sender].origin(payload).person, 100)
    delivery.title = reading.title_of(trigger, payload)
    judgement, firing = judge(delivery), None
    if judgement.outcome == DeliveryOutcome.STARTED:
        firing = triggers.prepare_one(trigger, payload, by=_author(delivery), context=context)
    return _settle(delivery, judgement, firing)


def _authenticate(trigger: Trigger, post: Post) -> str:
    """Return the trigger's secret, if the sender knows it."""
    try:
        if not (secret := vault.unseal(trigger.sealed_secret)):
            raise Unauthenticated("The trigger's secret cannot be read. Give it a new one.")
        DIALECTS[trigger.sender].authenticate(post, secret)
    except Unauthenticated as refusal:
        log.count_stranger(trigger, refusal)
        raise
    return secret


def _fill(delivery: HookDelivery, payload: Any, context: Context, secret: str) -> None:
    try:
        delivery.digest = sha256(triggers.within_the_limit(payload))
    except Invalid as error:
        raise TooLarge(error.field, error.cause) from None
    own = {secret: "webhook_secret"} if len(secret) >= _SHORTEST_REDACTED else {}
    delivery.payload = triggers.redacted(storable_json(payload), context.redactor.including(own))


def _settle(
    delivery: HookDelivery, judgement: Judgement, firing: triggers.Firing | None
) -> HookDelivery:
    """The run, what is remembered of the delivery and its entry in the log are one transaction."""
    trigger = delivery.trigger
    with locks.workspace(trigger.workspace_id):
        if not Trigger.objects.filter(pk=trigger.pk).exists():
            raise NotFound(_NO_SUCH_HOOK)
        if not judgement.refusal:
            judgement = _act(delivery, judgement.unless_repeated(delivery), firing)
        delivery.outcome, delivery.run = judgement.outcome, judgement.run
        delivery.reason = storable(judgement.reason)
        if judgement.refusal:
            delivery.status = judgement.refusal.status
        elif judgement.outcome == DeliveryOutcome.STARTED:
            delivery.status = 202
        log.add(delivery)
    if judgement.refusal:
        raise judgement.refusal
    return delivery


def _act(delivery: HookDelivery, judgement: Judgement, firing: triggers.Firing | None) -> Judgement:
    if judgement.outcome == DeliveryOutcome.JOINED and judgement.run:
        repeats.of(delivery, judgement.key).join(judgement.run, _author(delivery))
    if judgement.outcome == DeliveryOutcome.STARTED and firing:
        try:
            run = triggers.start(firing)
        except Refusal as refusal:
            return Judgement.refusing(refusal)
        repeats.of(delivery, judgement.key).remember(run)
        return replace(judgement, run=run)
    return judgement


def _author(delivery: HookDelivery) -> str:
    """No user of Helix has a colon in their name, so a sender cannot pass for one."""
    trigger = delivery.trigger
    return delivery.retried_by or f"{trigger.sender}:{delivery.person or trigger.name}"


def _fitted(delivery_id: str) -> str:
    """Two long ids must still differ."""
    return delivery_id if len(delivery_id) <= 200 else sha256(delivery_id)
