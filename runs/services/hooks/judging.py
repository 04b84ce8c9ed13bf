"""Deciding what becomes of an authenticated delivery. Nothing here changes anything."""

from dataclasses import dataclass, replace

from runs.errors import Conflict, Refusal
from runs.models import DeliveryOutcome, HookDelivery, Run
from runs.senders import reading
from runs.senders.registry import DIALECTS
from runs.services.hooks import origins, repeats


@dataclass(frozen=True)
class Judgement:
    outcome: DeliveryOutcome
    reason: str
    key: str = ""
    run: Run | None = None  # the one that it repeats or joins
    refusal: Refusal | None = None

    @classmethod
    def refusing(cls, refusal: Refusal) -> "Judgement":
        return cls(DeliveryOutcome.REFUSED, refusal.message, refusal=refusal)

    def unless_repeated(self, delivery: HookDelivery) -> "Judgement":
        if earlier := repeats.of(delivery, self.key).find():
            return Judgement(earlier.outcome, earlier.reason, self.key, earlier.run)
        return self


def judge(delivery: HookDelivery) -> Judgement:
    """This may ask the code host, so hold no lock."""
    try:
        judgement = _by_its_payload(delivery).unless_repeated(delivery)
        if judgement.outcome != DeliveryOutcome.STARTED:
            return judgement
        trigger = delivery.trigger
        if not trigger.enabled:
            raise Conflict("The trigger is switched off.")
        if why := origins.why_denied(trigger, DIALECTS[trigger.sender].origin(delivery.payload)):
            return replace(judgement, outcome=DeliveryOutcome.DENIED, reason=why)
    except Refusal as refusal:
        return Judgement.refusing(refusal)
    return judgement


def _by_its_payload(delivery: HookDelivery) -> Judgement:
    trigger, payload = delivery.trigger, delivery.payload
    if DIALECTS[trigger.sender].is_a_ping(delivery.event):
        return Judgement(DeliveryOutcome.FILTERED, "It is a ping. The address and the secret work.")
    # The end of an alert needs its key whatever the filter says, to set that key free.
    if why := repeats.of(delivery, "").why_no_run:
        return Judgement(DeliveryOutcome.FILTERED, why, reading.key_of(trigger, payload))
    origin = DIALECTS[trigger.sender].origin(payload)
    if why := reading.why_filtered(trigger, payload) or origins.why_helixs_own(origin):
        return Judgement(DeliveryOutcome.FILTERED, why)
    reason = "It passes the filter." if trigger.when else "The trigger has no filter."
    return Judgement(DeliveryOutcome.STARTED, reason, reading.key_of(trigger, payload))
