"""Opening and closing cards. What each choice does is in `decisions`."""

import json
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from runs.audit.chain import sha256
from runs.demands import Demands
from runs.engine.journal import Journal
from runs.models import (
    GATE,
    Approval,
    Call,
    CallStatus,
    CardKind,
    CardStatus,
    Choice,
    Run,
    RunStatus,
)
from runs.notifications import outbox
from runs.telemetry import spans
from tools.text import gist_of


def open_card(
    journal: Journal,
    kind: CardKind,
    choices: Sequence[Choice],
    *,
    reasons: Sequence[str],
    call: Call | None = None,
    risk: str = "",
    detail: dict[str, Any] | None = None,
) -> Approval:
    """The run waits from here on: it is only a row until someone decides."""
    card = Approval(
        run=journal.run,
        kind=kind,
        choices=list(choices),
        reasons=list(reasons),
        risk=risk,
        detail=detail or {},
    )
    if call:
        card.call, card.tool, card.args, card.risk = call, call.tool, call.args, risk or call.risk
        card.change_set, card.preview = call.change_set, call.preview
        if call.finished_at is None:
            journal.set_call(call, CallStatus.WAITING)
    card.digest = digest_of(card)
    waits = [journal.run.workspace.card_seconds, demands_of(card).card_seconds]
    # A doubt does not go away by waiting, and only its card can settle it.
    if any(waits) and kind != CardKind.IN_DOUBT:
        card.expires_at = card.created_at + timedelta(seconds=min(filter(None, waits)))
    card.seq = journal.emit(
        "approval.opened",
        approval=card.pk,
        kind=kind,
        digest=card.digest,
        call=card.call_id,
        tool=card.tool,
        risk=card.risk,
        choices=card.choices,
        reasons=card.reasons,
        preview=card.preview,
    )
    card.save()
    journal.set_status(RunStatus.WAITING)
    outbox.card_opened(journal.run, card)
    return card


def ask(
    journal: Journal, question: str, call: Call | None = None, detail: dict[str, Any] | None = None
) -> Approval:
    choices = [Choice.ANSWER, Choice.STOP]
    return open_card(
        journal, CardKind.QUESTION, choices, reasons=[question], call=call, detail=detail
    )


def digest_of(card: Approval) -> str:
    """Binds a decision to all that the card says will happen."""
    covered = [card.pk, card.kind, card.tool, card.args, card.risk, card.change_set, card.detail]
    # PostgreSQL gives 1e+20 back as an integer.
    plain = json.loads(
        json.dumps(covered), parse_float=lambda n: int(Decimal(n)) if "+" in n else float(n) + 0
    )
    return sha256(json.dumps(plain, sort_keys=True))


def demands_of(card: Approval) -> Demands:
    return Demands(**card.detail.get("demands", {}))


def pending_card(run: Run) -> Approval | None:
    return run.approvals.filter(status=CardStatus.PENDING).first()


def close(journal: Journal, card: Approval, status: CardStatus, **data: Any) -> None:
    waited = card.closed_at is None  # a card goes stale after it was decided
    card.status, card.closed_at = status, card.closed_at or timezone.now()
    card.save(update_fields=["status", "closed_at"])
    if waited:
        spans.card_closed(journal.run, card, data.get("choice", status))
    emit(journal, card, f"approval.{status}", **data)


def emit(journal: Journal, card: Approval, event_type: str, **data: Any) -> None:
    about = {"approval": card.pk, "kind": card.kind, "tool": card.tool, "risk": card.risk}
    about["about"] = gist_of(card.args) if card.kind in (CardKind.CALL, CardKind.IN_DOUBT) else ""
    journal.emit(event_type, **about, **data)


def expire_if_due(journal: Journal) -> None:
    """Silence is never consent: the run pauses, and asks again when it is resumed."""
    card = pending_card(journal.run)
    if card is None or card.expires_at is None or card.expires_at > timezone.now():
        return
    if journal.run.planner == GATE and card.call:
        withdraw(journal, card, CardStatus.EXPIRED, "Its card expired unanswered.")
        return
    close(journal, card, CardStatus.EXPIRED)
    if (call := card.call) and call.finished_at is None:
        call.ask_again, call.change_set, call.preview = "Its last card expired.", "", ""
        journal.set_call(call, CallStatus.PROPOSED)
    if journal.run.status == RunStatus.WAITING:
        journal.set_status(RunStatus.PAUSED, reason="Its card expired unanswered.")
    outbox.card_expired(journal.run, card)


def withdraw(journal: Journal, card: Approval, status: CardStatus, note: str) -> None:
    """Close an outside agent's card undecided. Its answer is no, and its thread goes on."""
    assert card.call
    close(journal, card, status)
    card.call.note = note
    journal.set_call(card.call, CallStatus.CANCELLED)
    if journal.run.status == RunStatus.WAITING:
        journal.set_status(RunStatus.QUEUED)
