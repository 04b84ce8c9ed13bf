"""A person's consent to a call: the card that asks for it, and how far a decision reaches."""

from collections.abc import Sequence
from typing import Any

from runs.demands import NONE, Demands
from runs.engine import cards
from runs.engine.journal import Journal
from runs.engine.promotions import Grounds
from runs.engine.prospects import Prospect
from runs.models import Approval, Call, CardKind, Choice, Rule
from runs.policy import rules
from runs.policy.verdict import Verdict
from tools.risk import Risk


def approval_of(call: Call) -> Approval | None:
    """The card on which this very call was approved. An edit's card is its origin's."""
    return call.consent if call.consent and call.consent.call_id == call.pk else None


def ask_for(
    journal: Journal,
    call: Call,
    prospect: Prospect,
    ruled: Verdict,
    demands: Demands,
    for_run: Sequence[Rule],
    grounds: Grounds | None,
) -> None:
    """`for_run`: the rules that `approve_for_run` would add."""
    choices = [
        Choice.APPROVE,
        *[Choice.APPROVE_FOR_RUN] * bool(for_run),
        *[Choice.EDIT] * (not demands.no_edit),
        *[Choice.REVISE] * call.by_model,
        Choice.REJECT,
    ]
    unconfined, forecast = prospect.assessment.unconfined, prospect.forecast
    reasons = [*call.reasons, call.ask_again, ruled.reason]
    if unconfined and ruled.by != "sandbox":
        reasons.append(f"It will run unconfined. {unconfined}")
    if prospect.assessment.foreseeable and not forecast:
        reasons.append("Approving lets its preview be made. The call is then judged again.")
    if demands.who:
        outside = ", as it names a path outside the workspace" * prospect.assessment.outside
        reasons.append(f"It needs the approval of {demands.who}{outside}.")
    detail = {
        "paths": list(prospect.paths),
        "pins": prospect.pins if prospect.proposed is None else {},
        "rules": [{"prefix": r.prefix, "risk": r.risk, "text": rules.describe(r)} for r in for_run],
        "unconfined": unconfined,
        "forecast": forecast and {"text": forecast.text, "essence": forecast.essence},
        "connections": list(prospect.assessment.connections),
        "dangerous": prospect.assessment.dangerous
        or any(f.risk is Risk.DESTRUCTIVE for f in (forecast.findings if forecast else ())),
        "demands": demands.stored(),
        "promotion": grounds and grounds.model_dump(mode="json"),
        "private_files": _private_files(prospect),
        "previewed": prospect.proposed is not None,
    }
    call.consent = None
    cards.open_card(
        journal,
        CardKind.CALL,
        choices,
        call=call,
        reasons=list(dict.fromkeys(filter(None, reasons))),
        detail={key: value for key, value in detail.items() if value},
    )


def lapse_unless_it_meets(call: Call, demands: Demands) -> None:
    """A rule may have come while the card waited."""
    if (card := approval_of(call)) and not demands.met_by(cards.demands_of(card)):
        call.consent, call.change_set, call.preview = None, "", ""
        call.ask_again = "A rule now demands more than its last card did."


def moved_since(card: Approval, prospect: Prospect) -> list[str]:
    """What is no longer as it was on an approved card that showed no change set."""
    if card.detail.get("previewed"):
        return list(prospect.paths)
    shown, foreseen = card.detail.get("pins", {}), card.detail.get("forecast")
    moved = [name for name in shown | prospect.pins if shown.get(name) != prospect.pins.get(name)]
    if card.detail.get("private_files") != _private_files(prospect):
        moved.append("What it uses in /tmp or HOME")
    if foreseen and prospect.forecast and foreseen["essence"] != prospect.forecast.essence:
        return moved or ["Its preview"]
    return moved


def approval_covers(card: Approval, risk: Risk, prospect: Prospect, demands: Demands) -> bool:
    confined_as_shown = not prospect.assessment.unconfined or "unconfined" in card.detail
    return risk <= Risk(card.risk) and confined_as_shown and demands.met_by(cards.demands_of(card))


def edit_covers(card: Approval, risk: Risk, prospect: Prospect, demands: Demands) -> bool:
    """Whether a call that a person wrote on this card can go without another."""
    assessment, proposed = prospect.assessment, prospect.proposed
    if demands.no_edit or not (demands.met_by(NONE) and cards.demands_of(card).met_by(NONE)):
        return False  # one person's edit is not the approval that is demanded
    if assessment.private_files:
        return False
    if assessment.connections or (assessment.foreseeable and not prospect.forecast):
        return False
    if assessment.parts or prospect.forecast:
        effect_is_known = proposed is not None or not assessment.rehearsed
        return risk is Risk.SAFE and effect_is_known and not assessment.unconfined
    existing = {name for name, content in prospect.pins.items() if content}
    overwritten = set(proposed.paths) - set(proposed.created) if proposed else existing
    return risk <= Risk(card.risk) and overwritten <= set(card.detail.get("paths", ()))


def _private_files(prospect: Prospect) -> dict[str, Any] | None:
    files = prospect.assessment.private_files
    return files.model_dump(mode="json") if files else None
