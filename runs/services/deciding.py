"""Deciding a card. A decision names the card and its digest, is atomic, and is used once."""

from typing import Any

from runs.engine import decisions
from runs.engine.journal import Journal
from runs.engine.surroundings import context_for
from runs.errors import Conflict, Invalid
from runs.models import Approval, CardStatus, Choice, Role
from runs.services import checks
from runs.services.access import Actor, find
from tools.text import storable_json


def decide(
    *,
    actor: Actor,
    approval_id: str,
    choice: str,
    digest: str,
    comment: str = "",
    args: dict[str, Any] | None = None,
    budget: dict[str, Any] | None = None,
) -> Approval:
    card = find(actor, Approval, approval_id, Role.OPERATOR)
    if comment := checks.text("comment", comment, required=False):
        comment = context_for(card.run.workspace).redactor.redact(comment)
    with Journal.open(card.run_id, actor.name) as journal:
        card.refresh_from_db()  # under the run's lock, of two deciders only one sees it pending
        _require_pending(card)
        if digest != card.digest:
            raise Conflict("The digest differs from the card's. Read the card again.")
        record(journal, actor, card, choice=choice, comment=comment, args=args, budget=budget)
    return card


def record(
    journal: Journal,
    actor: Actor,
    card: Approval,
    *,
    choice: str,
    comment: str = "",
    args: dict[str, Any] | None = None,
    budget: dict[str, Any] | None = None,
) -> None:
    """For a pending card of the journal's run."""
    if choice not in card.choices:
        raise Invalid("choice", f"this card offers: {', '.join(card.choices)}.")
    for field, value, owner in (("args", args, Choice.EDIT), ("budget", budget, Choice.EXTEND)):
        if value and choice != owner:
            raise Invalid(field, f"only `{owner}` takes this.")
        if storable_json(value) != value:
            raise Invalid(field, "holds a NUL character or a lone surrogate.")
    decision = card.decisions.create(
        user=actor.user,
        actor=actor.name,
        choice=choice,
        digest=card.digest,
        comment=comment,
        args=args,
        budget=budget,
    )
    decisions.resolve(journal, card, decision)


def _require_pending(card: Approval) -> None:
    if card.status == CardStatus.PENDING:
        return
    if decision := card.decisions.last():
        raise Conflict(f"This card was already decided: {decision.actor} chose {decision.choice}.")
    raise Conflict(f"This card is {card.status}.")
