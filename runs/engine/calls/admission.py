"""Step 2 of the pipeline: what has to hold before a call is even previewed.

A function that returns False has stopped the call: the call has ended, or its run waits.
"""

from runs.engine.calls import consent, idempotency, missing_connections
from runs.engine.calls.prepared import PreparedCall
from runs.engine.state import budgets, call_fields, calls, first_call, tasks
from runs.models import CallStatus, CardKind, DecidedBy, Phase, Ruling
from runs.planners.model.prompts import READ_ONLY
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.base import Effect
from tools.core.risk import Risk

_NO_PLAN = Verdict(Ruling.DENY, DecidedBy.NO_PLAN, "Before there is a plan, a model only reads.")


def admit(prepared: PreparedCall) -> bool:
    """Make every check, and charge the budget."""
    journal, call, assessment = prepared.journal, prepared.call, prepared.assessment
    is_reviewed = call.consent is not None and call.consent.kind == CardKind.REVIEW
    if call.phase is Phase.PREVIEWED or is_reviewed:  # back from a card, and a rule may be new
        subject = Subject(**call.subject or {})
    else:
        call_fields.set_risk(call, assessment.risk, assessment.reasons)
        subject = Subject.of(call.tool, assessment.known_risk, assessment)
    facts = prepared.facts(subject)
    if not pass_deny_rules(prepared, subject, facts):
        return False
    if not idempotency.is_free(journal, call, take=False):
        return False
    consent.lapse_unless_it_meets(call, facts.demands)
    if call.started_at is None:
        if not budgets.allows(journal, budgets.FOR_A_CALL):
            return False
        budgets.spend(journal.run, tool_calls=1)
        call_fields.note_start(call)
    return _has_its_connection(prepared) and pass_plan_gate(prepared, assessment.known_risk)


def pass_deny_rules(prepared: PreparedCall, subject: Subject, facts: Facts) -> bool:
    ruled = verdict(facts)
    if ruled.ruling != Ruling.DENY:
        return True
    prepared.record(subject, facts, ruled)
    calls.observe(prepared.journal, prepared.call, ruled.reason, ok=False, status=CallStatus.DENIED)
    return False


def pass_plan_gate(prepared: PreparedCall, risk: Risk) -> bool:
    """Before there is a plan, a model may only read. Any other call waits for a plan."""
    journal, call = prepared.journal, prepared.call
    only_reads = risk is Risk.SAFE or (risk is Risk.SECRET and prepared.effect is Effect.NONE)
    if only_reads or call.task or not call.by_model or tasks.has_plan(journal.run):
        return True
    if first_call.plan_for(journal, call):
        return False
    # The plan that was made for this call has failed. Proposing it again would never end.
    call_fields.set_verdict(call, _NO_PLAN)
    call_fields.forget_preview(call)
    calls.observe(journal, call, READ_ONLY, ok=False, status=CallStatus.DENIED)
    return False


def _has_its_connection(prepared: PreparedCall) -> bool:
    """Nobody is asked to approve a call that cannot work."""
    if not (missing := prepared.assessment.missing):
        return True
    journal, call = prepared.journal, prepared.call
    advice = missing_connections.note(journal.run, call, missing)
    calls.observe(journal, call, f"The command did not run. {advice}", ok=False)
    return False
