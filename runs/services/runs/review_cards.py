"""Finding a review, and the one that has taken its place."""

from runs.errors import NotFound
from runs.models import Approval, CardKind, CardStatus, Role
from runs.services.access import Actor, find


def find_review(actor: Actor, approval_id: str) -> Approval:
    """Return a review of a workspace in which the actor is an operator."""
    card = find(actor, Approval, approval_id, Role.OPERATOR)
    if card.kind != CardKind.REVIEW:
        raise NotFound("That card is no review.")
    return card


def successor_of(card: Approval) -> Approval | None:
    """Return the review of the same draft that is open now, if that is another one."""
    open_reviews = Approval.objects.filter(kind=CardKind.REVIEW, status=CardStatus.PENDING)
    return open_reviews.filter(run__draft=card.run.draft_id).exclude(pk=card.pk).only("pk").first()
