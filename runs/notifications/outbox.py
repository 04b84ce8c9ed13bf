"""Storing notifications, in the transaction of the change they report. `sender` sends them."""

from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel

from runs import locks
from runs.data import storage
from runs.models import Approval, CardKind, Delivery, PullRequest, Receiver, Run, Topic
from runs.wakeups import wakeups
from tools.core.text import gist_of, shorten


class Notice(BaseModel):
    type: str
    timestamp: str
    headline: str
    detail: str
    url: str  # it only opens a page, and that needs a login
    data: dict[str, Any]


def card_opened(run: Run, card: Approval) -> None:
    detail = shorten(card.reasons[0], 500) if card.reasons else ""
    if card.kind in (CardKind.CALL, CardKind.IN_DOUBT):
        detail = f"{card.risk} {card.tool}: {gist_of(card.args)}\n{detail}"
    if review := card.call_detail.review:
        summary = shorten(card.args.get("summary", ""), 500)
        detail = f"A draft is ready for review.\n{review.setback or summary}"
    data = {"approval": card.pk, "kind": card.kind, "risk": card.risk or None}
    post(
        run, Topic.NEEDS_PERSON, "approval.opened", "Needs you", detail, f"/cards/{card.pk}/", data
    )


def card_expired(run: Run, card: Approval) -> None:
    detail = "Its card expired unanswered. Resume the run to be asked again."
    post(run, Topic.NEEDS_PERSON, "approval.expired", "Paused", detail, "", {"approval": card.pk})


def run_ended(run: Run, whereabouts: str, pull_request: PullRequest | None) -> None:
    """`whereabouts` says where the changes of a run in a draft are."""
    if run.parent_id is None:
        summary = shorten((run.result or {}).get("summary", ""), 500)
        detail = "\n".join(filter(None, [whereabouts, summary]))
        data = {"ending": run.ending} if run.status != run.shown_status else {}
        if pull_request:
            data["pull_request"] = pull_request.url
        lead = run.shown_status.capitalize()
        post(run, Topic.ENDED, f"run.{run.status}", lead, detail, data=data)


def post(
    run: Run,
    topic: Topic,
    notice_type: str,
    lead: str,
    detail: str,
    path: str = "",
    data: dict[str, Any] | None = None,
) -> None:
    receivers = Receiver.entitled().filter(workspace=run.workspace_id)
    if wanting := [receiver for receiver in receivers if topic in receiver.topics]:
        about = {"run": run.pk, "workspace": run.workspace_id, "status": run.status}
        notice = Notice(
            type=notice_type,
            timestamp=timezone.now().isoformat(),
            headline=f"{lead}: {run.title} ({run.workspace.name})",
            detail=detail,
            url=storage.address() + (path or run.get_absolute_url()),
            data={**about, "title": run.title, **(data or {})},
        )
        enqueue(wanting, notice)


def enqueue(receivers: list[Receiver], notice: Notice) -> None:
    Delivery.objects.bulk_create(
        Delivery(receiver=r, notice=notice.model_dump()) for r in locks.keep(receivers)
    )
    transaction.on_commit(partial(wakeups.send, wakeups.Audience.SENDERS))
