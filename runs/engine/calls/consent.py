"""A person's consent to a call: the card that asks for it, and what a decision covers."""

from collections.abc import Sequence

from runs.engine.calls.previews import CallPreview
from runs.engine.drafts import reviews
from runs.engine.drafts.copies import draft_of
from runs.engine.state import call_fields, cards
from runs.engine.state.journal import Journal
from runs.models import Approval, Call, CallKind, CardKind, Choice, DecidedBy, Rule, Ruling
from runs.policy import rules
from runs.policy import verdict as policy
from runs.policy.verdict import Facts, Verdict
from runs.shapes import events
from runs.shapes.card_details import CallDetail, OfferedRule, PromotionBasis, ShownForecast
from runs.shapes.demands import NONE, Demands
from tools.changes.draft_facts import ReviewFacts
from tools.core.risk import Risk


def approval_of(call: Call) -> Approval | None:
    """Return the card on which this call was approved, if there is one.

    A call that was made by an edit also has a card as its `consent`, but that card showed the
    original call, so it is not an approval of this one.
    """
    return call.consent if call.consent and call.consent.call_id == call.pk else None


def ask_for(
    journal: Journal,
    call: Call,
    preview: CallPreview,
    verdict: Verdict,
    demands: Demands,
    rules_for_run: Sequence[Rule],
    promotion: PromotionBasis | None,
    for_a_request: Facts | None,
) -> None:
    """Open the call's card. `rules_for_run` are those that `approve_for_run` would add.

    `for_a_request` are the facts on a review's choice `pull_request`, if that is possible.
    """
    if preview.assessment.judged_as:  # a rule for that tool would allow far more than this call
        rules_for_run = ()
    offered = {
        Choice.APPROVE: True,
        Choice.APPROVE_FOR_RUN: bool(rules_for_run),
        Choice.EDIT: not demands.no_edit and call.kind not in (CallKind.AGENT, CallKind.PERMISSION),
        Choice.REVISE: call.by_model,
        Choice.REJECT: True,
    }
    detail = _detail(preview, demands, rules_for_run, promotion)
    if review := preview.review:
        review = _with_the_rules_on_a_request(review, for_a_request)
        offered = {
            Choice.APPROVE: not review.conflicts,
            Choice.BRANCH: not review.why_no_branch,
            Choice.PULL_REQUEST: review.pull_request is not None,
            Choice.REVISE: True,
            Choice.DISCARD: True,
        }
        checks = reviews.checks_on(draft_of(journal.run))
        detail.review = review.model_copy(update={"checks": checks, "setback": _setback(call)})
        if for_a_request and not for_a_request.demands.met_by(demands):
            detail.pull_request_demands = Demands.strictest([demands, for_a_request.demands])
        detail.paths, detail.rules = detail.paths[: events.MOST_PATHS], []
    call_fields.withdraw_consent(call)
    cards.open_card(
        journal,
        CardKind.REVIEW if review else CardKind.CALL,
        [choice for choice, is_offered in offered.items() if is_offered],
        call=call,
        reasons=_reasons(call, preview, verdict, demands),
        detail=detail,
    )


def _with_the_rules_on_a_request(review: ReviewFacts, facts: Facts | None) -> ReviewFacts:
    if facts and (ruled := policy.verdict(facts)).ruling == Ruling.DENY:
        return review.model_copy(update={"pull_request": None, "why_no_pull_request": ruled.reason})
    return review


def _setback(call: Call) -> str:
    """Return why a pull request that was approved on the call's last review was not made."""
    last = call.approvals.order_by("seq").last()
    chosen = last.decisions.filter(choice=Choice.PULL_REQUEST) if last else None
    return call.ask_again if chosen and chosen.exists() else ""


def _reasons(call: Call, preview: CallPreview, verdict: Verdict, demands: Demands) -> list[str]:
    assessment = preview.assessment
    reasons = [*call.reasons, *assessment.cautions, call.ask_again, verdict.reason]
    if assessment.unconfined and verdict.by is not DecidedBy.SANDBOX:
        reasons.append(f"It will run unconfined. {assessment.unconfined}")
    if preview.unreviewed and (running := preview.unreviewed.processes):
        reasons.append(
            f"Background processes can change the draft meanwhile: {', '.join(running)}. "
            "This card does not go stale for changes to logs, or to files that git ignores."
        )
    if assessment.foreseeable and not preview.forecast:
        reasons.append("Approving lets its preview be made. The call is then judged again.")
    if demands.who:
        cause = ", as it names a path outside the workspace" if assessment.outside else ""
        reasons.append(f"It needs the approval of {demands.who}{cause}.")
    return list(dict.fromkeys(filter(None, reasons)))


def _detail(
    preview: CallPreview,
    demands: Demands,
    rules_for_run: Sequence[Rule],
    promotion: PromotionBasis | None,
) -> CallDetail:
    assessment, forecast = preview.assessment, preview.forecast
    foreseen_risks = [finding.risk for finding in forecast.findings] if forecast else []
    return CallDetail(
        paths=list(preview.paths),
        pins=preview.pins if preview.proposed is None else {},
        rules=[
            OfferedRule(prefix=rule.prefix, risk=Risk(rule.risk), text=rules.describe(rule))
            for rule in rules_for_run
        ],
        unconfined=assessment.unconfined,
        forecast=ShownForecast(text=forecast.text, essence=forecast.identity) if forecast else None,
        connections=list(assessment.connections),
        dangerous=assessment.dangerous or Risk.DESTRUCTIVE in foreseen_risks,
        demands=demands,
        promotion=promotion,
        private_files=assessment.private_files,
        previewed=preview.proposed is not None,
        draft=preview.unreviewed,
        through_gateway=assessment.reach is not None,
        hosts=list(assessment.reach or ()),
        package_sources=list(assessment.package_sources),
    )


def lapse_unless_it_meets(call: Call, demands: Demands) -> None:
    """Withdraw the call's approval if a stricter rule was added while its card waited."""
    if (card := approval_of(call)) and not demands.met_by(card.demands):
        call_fields.withdraw_consent(call)
        call_fields.forget_preview(call)
        call_fields.ask_again(call, "A rule now demands more than its last card did.")


def approval_covers(card: Approval, risk: Risk, preview: CallPreview, demands: Demands) -> bool:
    """Whether the call still does no more than the approved card said."""
    confined_as_shown = not preview.assessment.unconfined or bool(card.call_detail.unconfined)
    return risk <= Risk(card.risk) and confined_as_shown and demands.met_by(card.demands)


def edit_covers(card: Approval, risk: Risk, preview: CallPreview, demands: Demands) -> bool:
    """Whether a call that a person wrote on this card can run without another card."""
    assessment, proposed = preview.assessment, preview.proposed
    if demands.no_edit or not (demands.met_by(NONE) and card.demands.met_by(NONE)):
        return False  # one person's edit is not the approval that is demanded
    if assessment.private_files or assessment.connections:
        return False
    if assessment.foreseeable and not preview.forecast:
        return False
    if assessment.parts or preview.forecast:
        effect_is_known = proposed is not None or not assessment.rehearsed
        return risk is Risk.SAFE and effect_is_known and not assessment.unconfined
    existing = {name for name, content in preview.pins.items() if content}
    overwritten = set(proposed.paths) - set(proposed.created) if proposed else existing
    return risk <= Risk(card.risk) and overwritten <= set(card.call_detail.paths)
