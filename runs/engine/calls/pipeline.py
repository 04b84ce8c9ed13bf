"""The pipeline that every call takes, whoever proposed it. There is no second one.

1. The arguments are validated (`advance`).
2. Grants and deny rules are checked, and the budget is charged (`admission`).
3. The tool assesses the call: its risk, and a preview of its effect (`previews`).
4. The policy gives its verdict (`verdicts`). A promotion's evidence is gathered just before.
5. If the verdict is to ask, a card opens (`consent`).
6. The intent is committed (`execution`).
7. The tool executes.
8. The observation is committed.
9. The task is evaluated, when the planner says that it is done (`runs.engine.planning.controls`).

After an approval, the call starts again at step 1. If its card showed a change set, steps 3 to 5
are then left out, so that exactly that change set is applied.
"""

from runs.engine.calls import (
    admission,
    consent,
    idempotency,
    merges,
    previews,
    publishing,
    staleness,
    verdicts,
)
from runs.engine.calls.execution import Execution
from runs.engine.calls.prepared import PreparedCall, execution_of
from runs.engine.calls.previews import CallPreview
from runs.engine.drafts import reviews
from runs.engine.jobs import Steps
from runs.engine.promotions import outcomes
from runs.engine.state import call_fields, calls
from runs.engine.state.journal import Journal
from runs.models import Approval, Call, CallStatus, CardKind, Phase, Request
from runs.planners.base import Planner
from runs.policy.subject import Subject
from runs.policy.verdict import verdict
from tools.core.errors import Interrupted, Refused, Stale
from tools.core.risk import Risk

_MOST_ATTEMPTS = 20  # an attempt is lost only if someone else changes the same files meanwhile


def advance(journal: Journal, call: Call, planner: Planner, created: dict[str, str]) -> Steps[None]:
    """Take a call as far as it can go now. `created` are the files that the run has made."""
    try:
        execution = execution_of(journal, call, created)
        if call.phase is Phase.COMMITTED:
            # The intent is stored, so it no longer matters what the arguments look like now.
            steps = _recover(execution)
        else:
            assessment = yield from execution.assess()  # step 1
            if journal.run.request:  # a pause or a cancel that came meanwhile goes first
                return
            steps = take_through(PreparedCall(execution, assessment, planner))
    except Interrupted as stopped:
        if journal.run.request != Request.CANCEL and not journal.draining:
            calls.observe(journal, call, f"The call could not be assessed. {stopped}", ok=False)
    except Refused as error:
        calls.observe(journal, call, str(error), ok=False)
    else:
        try:
            yield from steps
        except publishing.Setback as setback:
            # The next review is made with a new `merge` tool, which knows what has been pushed.
            staleness.start_over(journal, call, Stale(["The pull request"], str(setback)))
            journal.set_call(call, CallStatus.PROPOSED)
        outcomes.conclude_promotion(journal, call)


def take_through(prepared: PreparedCall) -> Steps[None]:
    """Steps 2 to 8. One that gives False has stopped the call: it has ended, or its run waits."""
    journal, call = prepared.journal, prepared.call
    if not admission.admit(prepared):  # step 2
        return
    for _ in range(_MOST_ATTEMPTS):
        try:
            approval = consent.approval_of(call)
            if approval and publishing.is_chosen(approval):
                yield from _publish_as_approved(prepared, approval)
            elif approval and (approval.change_set or approval.kind == CardKind.REVIEW):
                yield from _apply_as_approved(prepared, approval)
            else:
                yield from _attempt(prepared, approval)
            return
        except Stale as stale:
            staleness.start_over(journal, call, stale)
    message = "Nothing was applied: the files that this call changes keep changing."
    calls.observe(journal, call, message, ok=False)


def _attempt(prepared: PreparedCall, approval: Approval | None) -> Steps[None]:
    """Raises Stale."""
    journal, call, terms = prepared.journal, prepared.call, prepared.terms
    execution, assessment = prepared.execution, prepared.assessment

    # Step 3: the preview, and with it the final risk.
    yield from terms.before_it_runs()
    preview = yield from previews.find_out(
        execution, assessment, prepared.effect, prepared.permissions.autonomy, approval
    )
    if call.phase is Phase.FINISHED or journal.run.request == Request.CANCEL:
        return
    if approval:
        staleness.require_unchanged(approval, preview)

    # Step 2 again, now that the effect is known, so that no evidence is gathered in vain.
    changed = preview.proposed.touched if preview.proposed else None
    subject = Subject.of(call.tool, Risk(call.risk), assessment, changed)
    facts = prepared.facts(subject, preview)
    if not admission.pass_plan_gate(prepared, subject.risk):
        return
    if not admission.pass_deny_rules(prepared, subject, facts):
        return

    # A promotion needs its evidence, and a capability its idempotency key.
    if not (yield from terms.terms_are_met(subject, approval)):
        return
    if not (yield from idempotency.get_ready(journal, call)):
        return

    # Steps 4 and 5: the verdict, and the card if it is to ask.
    if verdicts.decide(prepared, preview, subject, facts):
        yield from _carry_out(prepared, preview)


def _carry_out(prepared: PreparedCall, preview: CallPreview) -> Steps[None]:
    """Steps 6 to 8: intent, effect and observation. Raises Stale."""
    execution = prepared.execution
    if not idempotency.is_free(prepared.journal, prepared.call, take=True):
        return
    prepared.terms.go_ahead()
    if preview.proposed is None:
        yield from execution.execute(prepared.effect, prepared.assessment.delay)
    elif preview.proposed.change_set:
        yield from execution.apply()
    else:
        execution.conclude(preview.proposed)


def _apply_as_approved(prepared: PreparedCall, approval: Approval) -> Steps[None]:
    """Steps 6 to 8, with exactly the change set that the card showed. Raises Stale."""
    call, terms, execution = prepared.call, prepared.terms, prepared.execution
    assert call.subject is not None
    if not (yield from terms.terms_are_met(Subject(**call.subject), approval)):
        return
    is_a_review = approval.kind == CardKind.REVIEW
    if is_a_review and not (yield from merges.take_chosen_changes(execution, approval)):
        return
    terms.go_ahead()
    yield from execution.apply()


def _publish_as_approved(prepared: PreparedCall, review: Approval) -> Steps[None]:
    """Steps 2 to 8 for a pull request, which has its own risk. Raises Stale or Setback."""
    offer = reviews.facts_of(review).pull_request
    assert offer
    subject = publishing.subject_of(Subject(**prepared.call.subject or {}), offer)
    facts = prepared.facts(subject)
    publishing.require_allowed(review, facts)
    if not (yield from prepared.terms.terms_are_met(subject, review)):
        return
    if not (yield from publishing.get_ready(prepared.execution, review)):
        return
    call_fields.set_risk(prepared.call, subject.risk, [publishing.REASON])
    prepared.record(subject, facts, verdict(facts))
    prepared.terms.go_ahead()
    yield from publishing.carry_out(prepared.execution, review)


def _recover(execution: Execution) -> Steps[None]:
    call = execution.call
    if call.pushes and call.consent:
        return publishing.carry_out(execution, call.consent)
    return execution.recover()
