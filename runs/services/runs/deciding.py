"""Deciding a card. A decision names the card and its digest, is atomic, and is used once."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from runs.engine import decisions
from runs.engine.calls import edits
from runs.engine.context.assessing import tool_for
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import reviews
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Forbidden, Invalid
from runs.models import FOR_A_CALL, Approval, CardKind, CardStatus, Choice, Decision, Role
from runs.services.access import Actor, find, require_unlimited, role_in, visible
from runs.services.runs import review_choices
from runs.shapes import validation
from runs.shapes.demands import NONE, Demands
from tools.core.text import UNSTORABLE, some, storable_json

_CONSENT = (Choice.APPROVE, Choice.APPROVE_FOR_RUN, Choice.BRANCH, Choice.PULL_REQUEST)

_DEMANDS = ("demands", "pull_request_demands")


class BecameLast(Conflict):
    """An approval that was meant as one of several would have let the call go ahead."""


def decide(
    *,
    actor: Actor,
    approval_id: str,
    choice: str,
    digest: str,
    comment: str = "",
    args: dict[str, Any] | None = None,
    budget: dict[str, Any] | None = None,
    paths: Sequence[str] | None = None,
    branch: str | None = None,
    notes: Sequence[Mapping[str, Any]] | None = None,
    needed_as_shown: int = 1,
) -> Approval:
    """Decide a card. `needed_as_shown` is how many approvals it needed when the actor read it."""
    card = find(actor, Approval, approval_id, Role.OPERATOR)
    if comment := validation.text("comment", comment, required=False):
        comment = context_for(card.run.workspace).redactor.redact(comment)
    _require_pending(card)
    if choice == Choice.EDIT and choice in card.choices and args is not None:
        decisions.require_valid_edit(card, args)
    chosen = review_choices.checked(card, choice, paths=paths, branch=branch, notes=notes)
    with Journal.open(card.run_id, actor.name) as journal:
        card.refresh_from_db()  # under the run's lock, so only one decider finds it pending
        _require_pending(card)
        if digest != card.digest:
            raise Conflict("The digest differs from the card's. Read the card again.")
        if choice in _CONSENT and needed_as_shown > 1 and _would_be_last(actor, card, choice):
            raise BecameLast(
                "Your approval was not added. Someone else has approved meanwhile, so yours "
                "would be the last and take effect at once. Approve again to confirm that."
            )
        record(
            journal,
            actor,
            card,
            choice=choice,
            comment=comment,
            args=args,
            budget=budget,
            chosen=chosen,
        )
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
    chosen: dict[str, Any] | None = None,
) -> None:
    """Record a decision on a pending card of the journal's run.

    Any operator may reject a card, whatever the card demands of its approvers. `chosen` is what
    was picked on a review.
    """
    require_unlimited(actor)
    if card.expires_at and card.expires_at <= timezone.now():  # the sweep has yet to close it
        raise Conflict("This card is expired.")
    if choice not in card.choices:
        raise Invalid("choice", f"Choose one that this card offers: {', '.join(card.choices)}.")
    for field, value, owner in (("args", args, Choice.EDIT), ("budget", budget, Choice.EXTEND)):
        if value and choice != owner:
            raise Invalid(field, f"Only `{owner}` takes `{field}`. Leave it out.")
        if storable_json(value) != value:
            raise Invalid(field, f"A value {UNSTORABLE} Remove that character.")
    decision = Decision(
        approval=card,
        user=actor.user,
        actor=actor.name,
        choice=choice,
        digest=card.digest,
        comment=comment,
        args=chosen or args,
        budget=budget,
    )
    if choice in _CONSENT and (obstacle := why_not_approve(actor, card, choice)):
        raise obstacle
    if choice in _CONSENT and card.kind == CardKind.REVIEW:
        _require_the_same_effect(card, decision)
    if choice in _CONSENT and approvals_needed(card, choice) > 1:
        decisions.endorse(journal, card, decision)
    else:
        decisions.resolve(journal, card, decision)


def cards_waiting_for(actor: Actor) -> QuerySet[Approval]:
    """Return the open cards that the actor can move on, oldest first.

    That leaves out a card that they have already approved or may not approve.
    """
    cards = visible(actor, Approval, Role.OPERATOR).filter(status=CardStatus.PENDING)
    demanding = cards.filter(kind__in=FOR_A_CALL, detail__has_any_keys=_DEMANDS).select_related(
        "run"
    )
    light = demanding.defer("args", "run__runbook", "run__recon").prefetch_related(
        "decisions__user"
    )
    for_others = [card.pk for card in light if why_not_approve(actor, card)]
    return cards.exclude(pk__in=for_others).order_by("created_at")


def why_not_approve(
    actor: Actor, card: Approval, choice: str | None = None
) -> Forbidden | Conflict | None:
    """Return the error that stops this operator from approving the card, or None."""
    if (demands := card.demands_for(choice)) == NONE:
        return None
    if not _qualifies(actor, card, demands):
        what = "This card" if demands == card.demands else "A pull request"
        return Forbidden(f"{what} needs the approval of {demands.who}.")
    has_approved = any(earlier.user_id == actor.user.pk for earlier in card.decisions.all())
    if has_approved and not only_needs_confirming(card):
        return Conflict("You have approved this card. It now needs someone else.")
    return None


def approvals_needed(card: Approval, choice: str | None = None) -> int:
    """How many more approvals a pending card needs, which is always at least one.

    An approval does not count while the person who gave it lacks the right to approve. If they
    regain that right, the card may have enough approvals, but only a new decision closes it.
    """
    if (wanted := card.demands_for(choice).approvers) == 1:
        return 1
    return max(wanted - _approvals_that_count(card), 1)


def only_needs_confirming(card: Approval) -> bool:
    """Whether a pending card has all its approvals, because an approver has regained their role.

    One of its approvers may then confirm it, as there may be nobody else left to ask.
    """
    return _approvals_that_count(card) >= card.demands_for().approvers


def schema_for_editing(card: Approval) -> dict[str, Any]:
    """Return the JSON schema of a call's arguments. Raises Refused if its tool is gone."""
    return tool_for(card.run, card.tool, card.args).schema


def _require_the_same_effect(card: Approval, decision: Decision) -> None:
    """All approvers of a review have to approve the same thing."""
    for earlier in card.decisions.all():
        if (earlier.choice, earlier.args) == (decision.choice, decision.args):
            continue
        chosen = reviews.choices_in(earlier)
        what = f"only {some(chosen.paths, 10)}" if chosen.paths else "applying the whole diff"
        what = f"the branch {chosen.branch}" if chosen.branch else what
        what = f"a pull request from {what}" if earlier.choice == Choice.PULL_REQUEST else what
        raise Conflict(
            f"{earlier.actor} has approved {what}. Approve the same, or ask for a new review."
        )


def _approvals_that_count(card: Approval) -> int:
    approvers = {earlier.user for earlier in card.decisions.all() if earlier.user}
    demands = card.demands_for()
    return sum(1 for user in approvers if user.is_active and _qualifies(Actor(user), card, demands))


def _would_be_last(actor: Actor, card: Approval, choice: str) -> bool:
    return approvals_needed(card, choice) == 1 and why_not_approve(actor, card, choice) is None


def _qualifies(actor: Actor, card: Approval, demands: Demands) -> bool:
    run = card.run
    if demands.not_starter and actor.name in (run.started_by, *_editors(card)):
        return False
    if demands.role == "admin":
        return actor.is_admin
    role = role_in(actor, run.workspace_id)
    return role is not None and role.includes(Role(demands.role))


def _editors(card: Approval) -> set[str]:
    """The people who edited the call. Like the run's starter, they count as its authors."""
    return {edit.actor for edit in edits.edits_behind(card.call)} if card.call else set()


def _require_pending(card: Approval) -> None:
    if card.status == CardStatus.PENDING:
        return
    if card.status in (CardStatus.DECIDED, CardStatus.STALE) and (
        decision := card.decisions.last()
    ):
        raise Conflict(f"This card was already decided: {decision.actor} chose {decision.choice}.")
    raise Conflict(f"This card is {card.status}.")
