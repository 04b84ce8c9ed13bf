"""Opening and closing cards. What each choice does is in `decisions`."""

import json
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from runs.engine.journal import Journal, sha256
from runs.models import Approval, Call, CallStatus, CardKind, CardStatus, Choice, Run, RunStatus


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
    card.seq = journal.emit(
        "approval.opened",
        approval=card.pk,
        kind=kind,
        digest=card.digest,
        call=card.call_id,
        risk=card.risk,
        reasons=card.reasons,
        preview=card.preview,
    )
    card.save()
    journal.set_status(RunStatus.WAITING)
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
    return sha256(json.dumps(covered, sort_keys=True))


def pending_card(run: Run) -> Approval | None:
    return run.approvals.filter(status=CardStatus.PENDING).first()


def close(journal: Journal, card: Approval, status: CardStatus, **data: Any) -> None:
    card.status, card.closed_at = status, card.closed_at or timezone.now()
    card.save(update_fields=["status", "closed_at"])
    journal.emit(f"approval.{status}", approval=card.pk, kind=card.kind, **data)
