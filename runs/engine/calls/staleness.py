"""Noticing that an approved card has gone stale, and starting its call over.

If the card showed a change set, `tools.changes.apply` notices instead, under the workspace's lock.
Both raise Stale.
"""

from runs.engine.calls import consent
from runs.engine.calls.previews import CallPreview
from runs.engine.state import call_fields, cards
from runs.engine.state.journal import Journal
from runs.models import Approval, Call
from tools.core.errors import Stale
from tools.core.text import some


def require_unchanged(card: Approval, preview: CallPreview) -> None:
    """Raise Stale if something changed since the approval of a card that had no change set."""
    if moved := _moved_since(card, preview):
        raise Stale(moved, _blame_processes(moved, preview))


def start_over(journal: Journal, call: Call, stale: Stale) -> None:
    """Reset a stale call, so that it is previewed again and needs a new approval."""
    if card := consent.approval_of(call):
        cards.close_as_stale(journal, card, stale.moved)
        call_fields.withdraw_consent(call)
        went_stale = (
            f"{some(stale.moved)} changed after the last card was made, so that card went stale "
            "and nothing was applied."
        )
        call_fields.ask_again(call, stale.explanation or went_stale)
    call_fields.take_back_intent(call)


def _blame_processes(moved: list[str], preview: CallPreview) -> str:
    if not (preview.unreviewed and preview.unreviewed.processes):
        return ""
    names = some(preview.unreviewed.processes)
    return (
        f"{some(moved)} changed after the last card was made, so that card went stale. If a "
        f"background process keeps changing it, stop that first: {names}."
    )


def _moved_since(card: Approval, preview: CallPreview) -> list[str]:
    shown, pins = card.call_detail, preview.pins
    if shown.previewed:  # the card said that the call changes nothing
        return list(preview.paths)
    moved = [name for name in shown.pins | pins if shown.pins.get(name) != pins.get(name)]
    if shown.draft and preview.unreviewed and not shown.draft.still_shows(preview.unreviewed):
        moved.append("The draft")
    reach = preview.assessment.reach
    if shown.through_gateway and (reach is None or not set(reach) <= set(shown.hosts)):
        moved.append("What it can reach")
    if shown.private_files != preview.assessment.private_files:
        moved.append("What it uses in /tmp or HOME")
    if shown.forecast and preview.forecast and shown.forecast.essence != preview.forecast.identity:
        return moved or ["Its preview"]
    return moved
