"""Steps 4 and 5 of the pipeline: a call's verdict, and its card if the verdict is to ask."""

from runs.engine.calls import consent, edits, publishing
from runs.engine.calls.prepared import PreparedCall
from runs.engine.calls.previews import CallPreview
from runs.engine.context.permissions import what_saved_a_card
from runs.engine.state import call_fields, tasks
from runs.models import Autonomy, Call, DecidedBy, Ruling
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.core.risk import Risk

_FAILS_HARMLESSLY = Verdict(Ruling.ALLOW, DecidedBy.NO_EFFECT, "It fails, and changes nothing.")
_EDITED = Verdict(Ruling.ALLOW, DecidedBy.EDIT, "A person wrote it, on a card that covers it.")


def decide(prepared: PreparedCall, preview: CallPreview, subject: Subject, facts: Facts) -> bool:
    """Return whether the call may run now.

    Three cases need no new card, whatever the policy says. Otherwise the policy decides.
    """
    if _fails_harmlessly(prepared, preview, facts):
        _overrule(prepared, subject, facts, _FAILS_HARMLESSLY)
        return True
    if _use_approval(prepared.call, preview, facts):
        return True
    if _is_covered_by_its_edit(prepared.call, preview, facts):
        _overrule(prepared, subject, facts, _EDITED)
        return True
    return _ask_the_policy(prepared, preview, subject, facts)


def _fails_harmlessly(prepared: PreparedCall, preview: CallPreview, facts: Facts) -> bool:
    """A file tool that cannot do its job leaves nothing to approve.

    But its error tells something of the file, so it asks wherever reading the file would.
    """
    if not preview.proposed or preview.proposed.ok or prepared.assessment.rehearsed:
        return False
    a_rule_asks = facts.rules is not None and facts.rules.ruling == Ruling.ASK
    is_advisory = prepared.permissions.autonomy == Autonomy.ADVISORY
    return not (prepared.assessment.risk.always_asks or is_advisory or a_rule_asks)


def _use_approval(call: Call, preview: CallPreview, facts: Facts) -> bool:
    approval = consent.approval_of(call)
    if approval is None:
        return False
    if preview.forecast and not approval.call_detail.forecast:
        call_fields.withdraw_consent(call)  # it was only for making the preview
        return False
    covered = consent.approval_covers(approval, Risk(call.risk), preview, facts.demands)
    call_fields.ask_again(call, "" if covered else "It now does more than its card said.")
    return covered


def _is_covered_by_its_edit(call: Call, preview: CallPreview, facts: Facts) -> bool:
    card = call.consent
    if card is None or consent.approval_of(call):
        return False
    return consent.edit_covers(card, Risk(call.risk), preview, facts.demands)


def _ask_the_policy(
    prepared: PreparedCall, preview: CallPreview, subject: Subject, facts: Facts
) -> bool:
    """If the verdict is to ask, the run now waits at a card."""
    call = prepared.call
    if prepared.assessment.foreseeable and not preview.forecast and not call.ask_again:
        call_fields.ask_again(call, "It has had no preview.")  # so that no rule lets it run
    if facts.ask_again != call.ask_again:
        facts = facts.model_copy(update={"ask_again": call.ask_again})
    ruled = verdict(facts)
    prepared.record(subject, facts, ruled)
    if ruled.ruling == Ruling.ASK:
        for_run = prepared.permissions.rules_that_would_allow(subject, facts)
        basis = prepared.terms.basis
        demands = edits.with_inherited_demands(call, facts.demands)
        for_a_request = _facts_on_a_pull_request(prepared, subject, preview)
        consent.ask_for(
            prepared.journal, call, preview, ruled, demands, for_run, basis, for_a_request
        )
        return False
    call_fields.note_what_saved_a_card(call, what_saved_a_card(ruled, facts, prepared.assessment))
    if ruled.by is DecidedBy.PLAN:
        tasks.use_up_cover(call)
    return ruled.ruling == Ruling.ALLOW


def _facts_on_a_pull_request(
    prepared: PreparedCall, subject: Subject, preview: CallPreview
) -> Facts | None:
    offer = preview.review.pull_request if preview.review else None
    return prepared.facts(publishing.subject_of(subject, offer), preview) if offer else None


def _overrule(prepared: PreparedCall, subject: Subject, facts: Facts, ruled: Verdict) -> None:
    """The facts of an earlier card stay, as they are what its replay has to judge."""
    if not prepared.call.facts:
        call_fields.set_facts(prepared.call, subject, facts)
    call_fields.set_verdict(prepared.call, ruled)
