"""Deciding a review with the files that a person has picked and the notes that they have kept."""

from typing import Any

from runs.engine.state.journal import Journal
from runs.errors import Conflict
from runs.models import Approval, CardStatus, Choice
from runs.services.access import Actor
from runs.services.runs import deciding, notes, picks, review_choices
from runs.services.runs.review_cards import find_review


def decide(
    *, actor: Actor, approval_id: str, choice: str, picks_as_shown: str, **decision: Any
) -> None:
    """`picks_as_shown` is the digest of the selection that the approving button described."""
    card = find_review(actor, approval_id)
    kept = notes.unsent(card, actor=actor)
    sent = list(kept) if choice == Choice.REVISE else []
    if choice == Choice.APPROVE and card.status == CardStatus.PENDING:
        selection = picks.selection_on(card, actor=actor)
        if selection.digest != picks_as_shown:
            raise Conflict(
                "Nothing was applied: the choice of files has changed since the button was shown. "
                "Check it, and approve again."
            )
        decision["paths"] = selection.paths
    deciding.decide(
        actor=actor,
        approval_id=card.pk,
        choice=choice,
        notes=notes.for_the_agent(card, sent),
        **decision,
    )
    kept.filter(pk__in=[note.pk for note in sent]).delete()


def revise_by_message(journal: Journal, actor: Actor, card: Approval, text: str) -> None:
    """A message asks for changes as the review's own form does, so the notes go with it."""
    kept = notes.unsent(card, actor=actor)
    sent = list(kept)
    chosen = review_choices.checked(
        card, Choice.REVISE, paths=None, branch=None, notes=notes.for_the_agent(card, sent)
    )
    deciding.record(journal, actor, card, choice=Choice.REVISE, comment=text, chosen=chosen)
    kept.filter(pk__in=[note.pk for note in sent]).delete()
