"""Issuing a promotion's receipt. It is signed as things happen, never rebuilt from rows later."""

from collections.abc import Sequence
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.utils import timezone

from helix_operator import receipts
from helix_operator.receipts import Action, Approver, Authority, Named, Outcome, Proof, Receipt
from runs.audit.chain import sha256
from runs.engine.state.journal import Journal
from runs.models import Call, CallStatus, CardKind, Choice, DecidedBy, Decision, Promotion, Run
from runs.shapes import events


def public_key() -> str:
    return receipts.public_key_of(_key())


def result_of(run: Run, call: Call) -> str:
    """A gate call has no result until the outside agent reports whether it succeeded."""
    unreported = not run.kind.helix_runs_its_calls and call.observations.count() < 2
    known = call.status in (CallStatus.SUCCEEDED, CallStatus.FAILED) and not unreported
    return call.status if known else "unknown"


def issue(
    journal: Journal, promotion: Promotion, call: Call, state: str, evidence: Sequence[Proof]
) -> None:
    """Sign or update the receipt of a call that has a result. `journal` is of the call's run."""
    if promotion.receipt:
        _revise(journal, promotion, what=_action(journal, call, state))
        return
    run = journal.run
    receipt = Receipt(
        version=1,
        issued_at=timezone.now(),
        workspace=Named(id=run.workspace_id, name=run.workspace.name),
        run=Named(id=run.pk, name=run.title),
        what=_action(journal, call, state),
        authority=_authority(journal, call),
        evidence=evidence,
        outcome=None,
    )
    _save(journal, promotion, receipt)


def note_outcome(journal: Journal, promotion: Promotion, outcome: Outcome) -> None:
    promotion.outcome = outcome.status
    _revise(journal, promotion, outcome=outcome)


def _revise(journal: Journal, promotion: Promotion, **changes: Any) -> None:
    """Change a receipt and sign it again. Raises BadReceipt if the stored one was altered."""
    earlier = receipts.verify(promotion.receipt, public_key())
    _save(journal, promotion, earlier.model_copy(update={**changes, "issued_at": timezone.now()}))


def _save(journal: Journal, promotion: Promotion, receipt: Receipt) -> None:
    if promotion.watcher_id and not receipt.outcome:
        receipt.outcome = Outcome(status="pending")
    promotion.receipt = receipts.sign(receipt, _key())
    promotion.save()
    signed = events.ReceiptSigned(
        call=promotion.pk,
        receipt_sha256=sha256(promotion.receipt),
        outcome=promotion.outcome or None,
        watcher=promotion.watcher_id,
    )
    journal.emit(signed)


def _key() -> Ed25519PrivateKey:
    return receipts.key_from(settings.HELIX_AUDIT_KEY)


def _action(journal: Journal, call: Call, state: str) -> Action:
    outside = not journal.run.kind.helix_runs_its_calls
    only_reported = outside or call.approvals.filter(kind=CardKind.IN_DOUBT).exists()
    return Action.model_validate(
        {
            "call": call.pk,
            "tool": call.tool,
            "args": call.args,
            "risk": call.risk,
            "workspace_state": state or None,
            "change_set": call.change_set if call.applied_at else None,
            "result": result_of(journal.run, call),
            "source": "reported" if only_reported else "observed",
            "finished_at": call.finished_at,
        }
    )


def _authority(journal: Journal, call: Call) -> Authority:
    card = call.consent
    if card is None and call.decider is DecidedBy.PLAN:
        approved = journal.run.approvals.filter(
            kind=CardKind.PLAN, decisions__choice=Choice.APPROVE
        )
        card = approved.order_by("seq").last()
    decisions = Decision.objects.filter(approval=card) if card else ()
    # A person who confirmed their own earlier approval is still only one approver.
    given = {decision.actor: decision for decision in decisions}.values()
    return Authority(
        started_by=journal.run.started_by,
        decided_by=call.decided_by,
        why=call.why,
        demands=card.demands_for().stored() if card else {},
        approvers=[
            Approver(name=d.actor, choice=d.choice, card=d.approval_id, digest=d.digest, at=d.at)
            for d in given
        ],
    )
