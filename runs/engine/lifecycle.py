"""Pausing, resuming and ending a run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.utils import timezone

from runs.engine import budgets, calls, cards, outcomes
from runs.engine.journal import Journal
from runs.errors import Conflict
from runs.models import (
    FINAL,
    HELIX,
    OPEN_TASK,
    CardStatus,
    Conversation,
    Message,
    Request,
    Run,
    RunStatus,
    TaskStatus,
)
from runs.notifications import outbox
from runs.shapes import events
from tools.base import Effect


def begin(run: Run, conversation: Conversation) -> None:
    """Queue a new run. To follow earlier runs of a conversation, hold the workspace's lock."""
    run.conversation, run.created_at = conversation, timezone.now()
    run.usage = dict.fromkeys(run.budget, 0)
    run.save()
    if run.parent_id:
        Journal.begin(run, HELIX)
    else:
        Journal.begin(run, run.started_by, level=conversation)


def already_begun(run: Run) -> Run | None:
    """The run that an unsaved one's idempotency key has started before."""
    key = run.idempotency_key
    earlier = Run.objects.filter(idempotency_key=key).exclude(idempotency_key="").first()
    if earlier and earlier.request_hash != run.request_hash:
        raise Conflict("This Idempotency-Key was already used for a different request.")
    return earlier


def pause(journal: Journal) -> None:
    """A call that is running finishes first. An open card stays open."""
    run = _active(journal)
    if run.request == Request.CANCEL:
        raise Conflict("The run is being cancelled.")
    if run.status == RunStatus.RUNNING:
        _request(journal, Request.PAUSE)
    elif run.status != RunStatus.PAUSED:
        journal.set_status(RunStatus.PAUSED)
    _pass_down(journal, pause)


def resume(journal: Journal) -> None:
    run = _active(journal)
    if run.request == Request.PAUSE:
        run.request = ""
        journal.emit(events.RunRequested(request=None))
    elif run.status != RunStatus.PAUSED:
        if not run.descendants().filter(status=RunStatus.PAUSED).exists():
            raise Conflict(f"The run is {run.status}, not paused.")
    else:
        journal.set_status(RunStatus.WAITING if cards.pending_card(run) else RunStatus.QUEUED)
    _pass_down(journal, resume)


def cancel(journal: Journal) -> None:
    run = _active(journal)
    if run.status != RunStatus.RUNNING and not effect_under_way(run):
        end(journal, RunStatus.CANCELLED)
        return
    # Only a driver can stop a call, or finish an apply that a crash cut off.
    _request(journal, Request.CANCEL)
    if run.status not in (RunStatus.RUNNING, RunStatus.QUEUED):
        journal.set_status(RunStatus.QUEUED)


def honour_request(journal: Journal) -> None:
    """The driver's half of `pause` and `cancel`, between two calls."""
    run = journal.run
    if not run.request or run.is_final or effect_under_way(run):
        return
    if run.request == Request.CANCEL:
        end(journal, RunStatus.CANCELLED)
    else:
        run.request = ""
        journal.set_status(RunStatus.PAUSED)
        _pass_down(journal, pause)


def end(journal: Journal, status: RunStatus, result: dict[str, Any] | None = None) -> None:
    run = journal.run
    if card := cards.pending_card(run):
        cards.close_undecided(journal, card, CardStatus.CANCELLED)
    _pass_down(journal, cancel)
    for usage in run.children.filter(delegated_by__finished_at=None).values_list(
        "usage", flat=True
    ):
        budgets.spend(run, **usage)
    calls.drop_open_calls(journal, f"Not run: the run was {status}.")
    for task in run.tasks.filter(status__in=OPEN_TASK):
        culprit = status == RunStatus.FAILED and task.status == TaskStatus.IN_PROGRESS
        journal.set_task(task, TaskStatus.FAILED if culprit else TaskStatus.SKIPPED)
    run.result = result
    journal.set_status(status, summary=result["summary"] if result else None)
    outbox.run_ended(run)
    if run.kind.watches_a_promotion:
        outcomes.close(run)


def tell(journal: Journal, text: str) -> Message:
    """Keep a person's words for the run's next turn."""
    message = Message(run=journal.run, author=journal.actor, text=text)
    message.seq = journal.emit(events.MessageSent(message=message.pk, role="operator", text=text))
    message.save()
    return message


def effect_under_way(run: Run) -> bool:
    """Whether a call has committed its intent to change something, and has no result yet."""
    return run.calls.filter(finished_at=None).exclude(effect__in=("", Effect.NONE)).exists()


def _pass_down(journal: Journal, change: Callable[[Journal], None]) -> None:
    for child in list(journal.run.children.exclude(status__in=FINAL).values_list("pk", flat=True)):
        with Journal.open(child, journal.actor) as childs, suppress(Conflict):
            change(childs)


def _active(journal: Journal) -> Run:
    if journal.run.is_final:
        raise Conflict(f"The run is already {journal.run.status}.")
    return journal.run


def _request(journal: Journal, request: Request) -> None:
    if journal.run.request != request:
        journal.run.request = request
        journal.emit(events.RunRequested(request=request))
