"""A person's notes on the lines of a draft, until they are sent to the agent."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from runs.engine.drafts import reviews
from runs.errors import Invalid
from runs.models import Approval, UnsentNote
from runs.services.access import Actor
from runs.services.runs import comparisons
from runs.services.runs.review_cards import find_review
from runs.services.runs.review_choices import MOST_NOTES
from runs.shapes import validation
from tools.changes.diff import new_lines
from tools.core.text import shorten, storable

_LONGEST_NOTE = 9000  # with its quote, it stays within what a decision takes
_LONGEST_QUOTE = 300


def unsent(card: Approval, *, actor: Actor) -> QuerySet[UnsentNote]:
    own = UnsentNote.objects.filter(user=actor.user, draft=card.run.draft_id)
    return own.order_by("path", "line", "pk")


def quote_of(line: str) -> str:
    return shorten(line, _LONGEST_QUOTE)


def add(*, actor: Actor, approval_id: str, among: str, path: str, line: int, text: str) -> None:
    """Keep a note. `among` names the card's changes in which the line was counted."""
    card = find_review(actor, approval_id)
    comparison = comparisons.on_card(card).get(among)
    file = comparison.outline.get(path) if comparison else None
    if comparison is None or file is None:
        raise Invalid("path", "The review has no change to that file.")
    if unsent(card, actor=actor).count() >= MOST_NOTES:
        raise Invalid("text", f"You have {MOST_NOTES} notes. Send them before you write more.")
    lines = new_lines(file.diff)
    if line not in lines:
        lines = new_lines(comparison.with_diffs([file], card.run, whole=True).get(path, file).diff)
    if line not in lines and line != 1:  # line 1 also stands for a file that has no lines to show
        raise Invalid("line", f"Choose a line from 1 to {max(lines, default=1):,}.")
    assert card.run.draft_id
    UnsentNote.objects.create(
        user=actor.user,
        draft_id=card.run.draft_id,
        path=path,
        line=line,
        quote=quote_of(lines.get(line, "")),
        text=validation.text("text", text, limit=_LONGEST_NOTE),
    )


def edit(*, actor: Actor, approval_id: str, note_id: str, text: str) -> None:
    text = validation.text("text", text, limit=_LONGEST_NOTE)
    if not _own(actor, approval_id, note_id).update(text=text):
        raise Invalid("text", "That note has been sent or removed. Write a new one.")


def remove(*, actor: Actor, approval_id: str, note_id: str) -> None:
    _own(actor, approval_id, note_id).delete()


def for_the_agent(card: Approval, notes: Sequence[UnsentNote]) -> list[dict[str, Any]]:
    """A note quotes its line wherever the line may have another number in the draft."""
    diff, combined = comparisons.on_card(card)[""].outline, reviews.facts_of(card).combined
    lines = {
        path: new_lines(file.diff)
        for path in {note.path for note in notes}
        if (file := diff.get(path)) and path not in combined
    }
    sent = []
    for note in notes:
        is_in_place = quote_of(lines.get(note.path, {}).get(note.line, "")) == note.quote
        quote = "" if is_in_place or not note.quote else f"\n(About the line: {note.quote.strip()})"
        sent.append({"path": note.path, "line": note.line, "text": note.text + quote})
    return sent


def _own(actor: Actor, approval_id: str, note_id: str) -> QuerySet[UnsentNote]:
    return unsent(find_review(actor, approval_id), actor=actor).filter(pk=storable(note_id))
