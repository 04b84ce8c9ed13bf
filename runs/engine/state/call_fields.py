"""The only place where a call's fields are assigned. `Journal.set_call` saves them.

The functions are in the order of the pipeline. Only the journal changes a call's status.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from runs.models import Approval, Call, DecidedBy, Task
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict
from runs.shapes.card_details import PromotionBasis
from tools.base import Effect
from tools.core.risk import Risk
from tools.core.text import storable, storable_json
from tools.invoke import Outcome

# Before the verdict


def assign_to(call: Call, task: Task | None) -> None:
    call.task = task


def note_retry_as_paid(call: Call) -> None:
    call.is_retry = False


def identify(call: Call, *, fingerprint: str, key: str) -> None:
    call.fingerprint, call.key = fingerprint, storable(key)


def note_start(call: Call) -> None:
    call.started_at = timezone.now()


def add_work(call: Call, seconds: float) -> None:
    call.seconds += seconds


def note_time_since_its_start(call: Call) -> None:
    """For a call that a hosted agent runs itself."""
    assert call.started_at
    call.seconds = (timezone.now() - call.started_at).total_seconds()


def note_checked_state(call: Call, claim: str) -> None:
    """Record which check and workspace state the call would prove, if it succeeds."""
    call.proves, call.checked_at = claim, timezone.now()


def set_risk(call: Call, risk: Risk, reasons: Sequence[str]) -> None:
    call.risk, call.reasons = risk, [storable(reason) for reason in reasons]


def set_preview(call: Call, proposed: Outcome) -> None:
    call.change_set, call.preview = proposed.change_set, proposed.preview


def forget_preview(call: Call) -> None:
    call.change_set = call.preview = ""


# The verdict, and a person's consent


def set_facts(call: Call, subject: Subject, facts: Facts) -> None:
    """Store the inputs of the verdict, so that it can be explained and replayed."""
    call.subject = storable_json(subject.model_dump(mode="json", exclude_defaults=True))
    call.facts = facts.model_dump(mode="json", exclude_defaults=True)


def set_verdict(call: Call, verdict: Verdict) -> None:
    call.verdict, call.why = verdict.ruling, storable(verdict.reason)
    call.decided_by = verdict.by.stored(verdict.rule_ids)


def note_as_duplicate(call: Call, why: str) -> None:
    """Another call has its idempotency key, so it needs no verdict."""
    call.verdict, call.decided_by, call.why = "", DecidedBy.KEY.stored(), why


def note_what_saved_a_card(call: Call, spared: str) -> None:
    call.spared = spared


def give_consent(call: Call, card: Approval) -> None:
    call.consent, call.ask_again = card, ""


def withdraw_consent(call: Call) -> None:
    call.consent = None


def ask_again(call: Call, why: str) -> None:
    """Make the call need a card, for the reason given. An empty `why` clears that need."""
    call.ask_again = storable(why)


def set_note(call: Call, note: str) -> None:
    """Store what the planner is told about a call that has no result."""
    call.note = note


# The effect


def set_promotion_basis(call: Call, basis: PromotionBasis) -> None:
    call.grounds = basis.model_dump(mode="json", exclude_defaults=True)


def set_intent(call: Call, effect: Effect, delay: float = 0) -> None:
    call.effect = effect
    if delay:
        call.not_before = timezone.now() + timedelta(seconds=delay)


def take_back_intent(call: Call) -> None:
    """Clear the intent after an apply that found the workspace changed, and so did nothing."""
    call.effect = ""
    call.grounds = None
    forget_preview(call)


def note_as_applied(call: Call, outcome: Outcome) -> None:
    set_preview(call, outcome)
    call.applied_at = timezone.now()
    if outcome.tally and not outcome.tally.only_caches:
        call.tally = outcome.tally.model_dump(exclude={"only_caches"})


def note_hosts(call: Call, tried: Mapping[str, bool]) -> None:
    call.hosts = as_host_records(tried) or None


def note_missing_connection(call: Call, server: str) -> None:
    call.missing_connection = server


def as_host_records(tried: Mapping[str, bool]) -> list[dict[str, Any]]:
    return [{"host": host, "allowed": allowed} for host, allowed in tried.items()]


def set_progress_mark(call: Call, mark: str) -> None:
    call.mark = mark


def note_as_undone(call_ids: Sequence[str]) -> None:
    Call.objects.filter(pk__in=call_ids).update(undone_at=timezone.now())
