"""Opening and closing cards. What each choice does is in `decisions`."""

import json
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from runs.audit.chain import sha256
from runs.engine.state import call_fields
from runs.engine.state.journal import Journal
from runs.models import (
    Approval,
    Call,
    CallStatus,
    CardKind,
    CardStatus,
    Choice,
    Decision,
    Run,
    RunStatus,
)
from runs.notifications import outbox
from runs.shapes import events
from runs.shapes.card_details import Detail, QuestionDetail
from runs.telemetry import spans
from tools.core.text import gist_of, storable_json


def open_card(
    journal: Journal,
    kind: CardKind,
    choices: Sequence[Choice],
    *,
    reasons: Sequence[str],
    call: Call | None = None,
    risk: str = "",
    detail: Detail | None = None,
    changes: tuple[str, str] | None = None,
) -> Approval:
    """Open a card and make the run wait. It needs no driver until someone decides.

    `changes` are the hashes of a change set and its preview, if they are not the call's own.
    """
    card = Approval(
        run=journal.run,
        kind=kind,
        choices=list(choices),
        reasons=list(reasons),
        risk=risk,
        detail=detail.stored() if detail else {},
    )
    if call:
        card.call = call
        card.tool = call.tool
        card.args = call.args
        card.risk = risk or call.risk
        card.change_set, card.preview = changes or (call.change_set, call.preview)
        if call.finished_at is None:
            journal.set_call(call, CallStatus.WAITING)
    card.digest = digest_of(card)
    waits = [journal.run.workspace.card_seconds, card.demands.card_seconds]
    # An `in_doubt` card never expires, because nothing else can settle its call.
    if any(waits) and kind != CardKind.IN_DOUBT:
        card.expires_at = card.created_at + timedelta(seconds=min(filter(None, waits)))
    opened = events.CardOpened(
        approval=card.pk,
        kind=kind,
        digest=card.digest,
        call=card.call_id,
        tool=card.tool,
        risk=card.risk,
        choices=card.choices,
        reasons=card.reasons,
        preview=card.preview,
        paths=events.first_paths(card.call_detail.paths),
    )
    card.seq = journal.emit(opened)
    card.save()
    journal.set_status(RunStatus.WAITING)
    outbox.card_opened(journal.run, card)
    return card


def ask(journal: Journal, question: str, call: Call | None = None, objection: str = "") -> Approval:
    """Open a question card."""
    detail = QuestionDetail(objection=objection)
    choices = [Choice.ANSWER, Choice.STOP]
    return open_card(
        journal, CardKind.QUESTION, choices, reasons=[question], call=call, detail=detail
    )


def digest_of(card: Approval) -> str:
    """Hash all that the card says will happen. A decision has to name this digest."""
    covered = [card.pk, card.kind, card.tool, card.args, card.risk, card.change_set, card.detail]
    # PostgreSQL returns 1e+20 as an integer and -0.0 as 0.0, so numbers are normalized first.
    plain = json.loads(
        json.dumps(covered), parse_float=lambda n: int(Decimal(n)) if "+" in n else float(n) + 0
    )
    return sha256(json.dumps(plain, sort_keys=True))


def pending_card(run: Run) -> Approval | None:
    return run.approvals.filter(status=CardStatus.PENDING).first()


def close_as_decided(journal: Journal, card: Approval, decision: Decision) -> None:
    _close(journal, card, CardStatus.DECIDED, decision.choice)
    journal.emit(events.CardDecided(**_about(card), **said_in(decision)))


def note_endorsement(journal: Journal, card: Approval, decision: Decision) -> None:
    journal.emit(events.CardEndorsed(**_about(card), **said_in(decision)))


def close_as_stale(journal: Journal, card: Approval, moved: Sequence[str]) -> None:
    """Mark an approved card as stale, because something that it showed has changed."""
    _close(journal, card, CardStatus.STALE, CardStatus.STALE)
    journal.emit(events.CardWentStale(**_about(card), moved=storable_json(moved[:100])))


def close_undecided(journal: Journal, card: Approval, status: CardStatus) -> None:
    _close(journal, card, status, status)
    event = events.CardExpired if status == CardStatus.EXPIRED else events.CardCancelled
    journal.emit(event(**_about(card)))


def _close(journal: Journal, card: Approval, status: CardStatus, outcome: str) -> None:
    was_open = card.closed_at is None
    card.status, card.closed_at = status, card.closed_at or timezone.now()
    card.save(update_fields=["status", "closed_at"])
    if was_open:
        spans.card_closed(journal.run, card, outcome)


def _about(card: Approval) -> dict[str, Any]:
    gist = gist_of(card.args) if card.kind in (CardKind.CALL, CardKind.IN_DOUBT) else ""
    return {
        "approval": card.pk,
        "kind": card.kind,
        "tool": card.tool,
        "risk": card.risk,
        "about": gist,
    }


def said_in(decision: Decision) -> dict[str, Any]:
    """Return the fields of a decision that go into its event."""
    names = ("choice", "digest", "comment", "args", "budget")
    given = {name: value for name in names if (value := getattr(decision, name)) is not None}
    return {"decision": decision.pk, **given}


def expire_if_due(journal: Journal) -> None:
    """Close an overdue card without approving it. The run pauses, and asks again when resumed."""
    card = pending_card(journal.run)
    if card is None or card.expires_at is None or card.expires_at > timezone.now():
        return
    if not journal.run.kind.pauses_after_a_no and card.kind == CardKind.CALL:
        withdraw(journal, card, CardStatus.EXPIRED, "Its card expired unanswered.")
        return
    close_undecided(journal, card, CardStatus.EXPIRED)
    if (call := card.call) and call.finished_at is None:
        call_fields.ask_again(call, "Its last card expired.")
        call_fields.forget_preview(call)
        journal.set_call(call, CallStatus.PROPOSED)
    if journal.run.status == RunStatus.WAITING:
        journal.set_status(RunStatus.PAUSED, reason="Its card expired unanswered.")
    outbox.card_expired(journal.run, card)


def withdraw(journal: Journal, card: Approval, status: CardStatus, note: str) -> None:
    """Close an outside agent's card undecided. The agent is told no, and its run goes on."""
    assert card.call
    close_undecided(journal, card, status)
    call_fields.set_note(card.call, note)
    journal.set_call(card.call, CallStatus.CANCELLED)
    if journal.run.status == RunStatus.WAITING:
        journal.set_status(RunStatus.QUEUED)
