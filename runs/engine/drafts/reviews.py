"""What a review knows from the database, and what sending it back does."""

from collections.abc import Sequence

from django.utils.text import slugify

from runs.engine.context.changes import last_change_by
from runs.engine.drafts import pull_requests
from runs.engine.drafts.copies import copy_of, draft_of
from runs.engine.drafts.history import calls_in, given_now, given_to
from runs.engine.state import call_fields, cards
from runs.engine.state.journal import Journal
from runs.models import (
    Approval,
    CallKind,
    CallStatus,
    CardKind,
    Choice,
    Decision,
    Draft,
    Run,
    RunStatus,
)
from runs.shapes.card_details import LineNote, ReviewChoices
from tools.base import Tool
from tools.changes.draft_facts import CheckOnDraft, ReviewFacts, StoredChanges
from tools.core.text import shorten
from tools.drafts.changes import Applied

_MOST_CHECKS = 50


def merge_tool(run: Run) -> Tool:
    sent_back = Approval.objects.filter(
        run__draft=run.draft_id, kind=CardKind.REVIEW, decisions__choice=Choice.REVISE
    )
    last = sent_back.order_by("created_at").last()
    draft, words = draft_of(run), slugify(run.conversation.title)[:40].strip("-_")
    stem = f"helix/{words or 'draft'}"
    pushed = StoredChanges(change_set=draft.carried) if draft.carried else None
    return copy_of(run).merger.tool(
        name_stem=stem,
        wish=pull_requests.wish_of(draft, stem),
        last=facts_of(last).own if last else pushed,
    )


def facts_of(card: Approval) -> ReviewFacts:
    assert card.call_detail.review
    return card.call_detail.review


def choices_in(decision: Decision) -> ReviewChoices:
    return ReviewChoices.model_validate(decision.args or {})


def checks_on(draft: Draft) -> list[CheckOnDraft]:
    """Return the last result of each check that any run has made in the draft."""
    calls = calls_in(draft)
    times = [last_change_by(calls), *(each.at for each in given_to(draft))]
    changed_at = max(filter(None, times), default=None)
    ended = calls.filter(kind=CallKind.CHECK, status__in=(CallStatus.SUCCEEDED, CallStatus.FAILED))
    rows = ended.order_by("finished_at").values_list("args", "status", "finished_at")
    latest = {
        args["command"]: CheckOnDraft(
            command=shorten(args["command"], 500),
            passed=status == CallStatus.SUCCEEDED,
            is_current=changed_at is None or (at is not None and at >= changed_at),
        )
        for args, status, at in rows
    }
    return list(latest.values())[-_MOST_CHECKS:]


def send_back(journal: Journal, card: Approval, decision: Decision) -> None:
    """End the merge call with what the agent has to hear, and queue any conflicts for the draft."""
    assert card.call
    facts = facts_of(card)
    parts = [
        f"The operator, {decision.actor}, reviewed the draft and asks for changes. Nothing was "
        "merged, and you are still in the same draft.",
        decision.comment.strip(),
        _as_lines(choices_in(decision).notes or ()),
    ]
    if conflicts := facts.resolving.change_set:
        draft = draft_of(journal.run)
        draft.given.append(given_now(Applied(conflicts, rebases=True)))
        draft.conflicts_to_write = conflicts
        draft.save(update_fields=["given", "conflicts_to_write"])
        parts.append("The folder has changed meanwhile. Resolve these conflicts with it.")
        parts += facts.how_to_resolve
    call_fields.set_note(card.call, "\n\n".join(filter(None, parts)))
    journal.set_call(card.call, CallStatus.REJECTED)


def is_under_way(run: Run) -> bool:
    """Whether the run has finished its work, and its review is being made or carried out."""
    return run.calls.filter(kind=CallKind.MERGE, finished_at=None).exists()


def make_anew(journal: Journal, why: str) -> None:
    """Close the run's open review as stale, if it has one, so that a new one is made."""
    card = cards.pending_card(journal.run)
    if card is None or card.kind != CardKind.REVIEW or card.call is None:
        return
    cards.close_as_stale(journal, card, ["The draft"])
    call_fields.ask_again(card.call, why)
    call_fields.forget_preview(card.call)
    journal.set_call(card.call, CallStatus.PROPOSED)
    if journal.run.status == RunStatus.WAITING:
        journal.set_status(RunStatus.QUEUED)


def _as_lines(notes: Sequence[LineNote]) -> str:
    return "\n".join(f"- {note.path}, line {note.line}: {note.text}" for note in notes)
