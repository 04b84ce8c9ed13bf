"""Pausing, resuming and ending a run."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from runs.engine.context.changes import pull_request_of, whereabouts
from runs.engine.drafts import closing
from runs.engine.promotions import outcomes
from runs.engine.state import budgets, calls, cards
from runs.engine.state.journal import Journal
from runs.errors import Conflict
from runs.models import (
    ACTIVE,
    FINAL,
    OPEN_TASK,
    OUTCOME,
    CardStatus,
    Message,
    Request,
    Run,
    RunStatus,
    TaskStatus,
)
from runs.notifications import outbox
from runs.shapes import events
from runs.shapes.promotion_terms import CommandKey, OutcomeCheck
from tools.base import Effect
from tools.core.attached import Attached


def pause(journal: Journal) -> None:
    """Pause a run and its children. A running call finishes first, and an open card stays open."""
    run = _require_active(journal)
    if run.request == Request.CANCEL:
        raise Conflict("The run is being cancelled.")
    if run.status == RunStatus.RUNNING:
        _request(journal, Request.PAUSE)
    elif run.status != RunStatus.PAUSED:
        journal.set_status(RunStatus.PAUSED)
    _apply_to_children(journal, pause)


def resume(journal: Journal) -> None:
    run = _require_active(journal)
    if run.request == Request.PAUSE:
        run.request = ""
        journal.emit(events.RunRequested(request=None))
    elif run.status != RunStatus.PAUSED:
        if not run.descendants().filter(status=RunStatus.PAUSED).exists():
            raise Conflict(f"The run is {run.status}, not paused.")
    else:
        status = RunStatus.WAITING if cards.pending_card(run) else RunStatus.QUEUED
        journal.set_status(status, reason=f"Resumed by {journal.actor}.")
    _apply_to_children(journal, resume)


def cancel(journal: Journal) -> None:
    run = _require_active(journal)
    if run.status != RunStatus.RUNNING and not effect_under_way(run):
        end(journal, RunStatus.CANCELLED)
        return
    # Only a driver can stop a call, or finish an apply that a crash cut off.
    _request(journal, Request.CANCEL)
    if run.status not in (RunStatus.RUNNING, RunStatus.QUEUED):
        journal.set_status(RunStatus.QUEUED)


def cancel_earlier_watchers(watcher: Run) -> None:
    """Cancel the older watchers that run the same outcome check as this one.

    Their checks would judge the newer promotion, and their rollbacks would undo it a second time.
    """

    def checks_of(run: Run) -> set[CommandKey]:
        return {OutcomeCheck(**each).check.key for each in run.inputs["outcomes"]}

    earlier = watcher.workspace.runs.filter(
        planner=OUTCOME, status__in=ACTIVE, created_at__lt=watcher.created_at
    )
    for other in list(earlier):
        if checks_of(other) & checks_of(watcher):
            with Journal.open(other.pk) as journal, suppress(Conflict):
                journal.emit(events.Warned(text="A later promotion has taken this one's place."))
                cancel(journal)


def honour_request(journal: Journal) -> None:
    """Carry out a requested pause or cancel. The controller calls this between two calls."""
    run = journal.run
    if not run.request or run.is_final or effect_under_way(run):
        return
    if run.request == Request.CANCEL:
        end(journal, RunStatus.CANCELLED)
    else:
        run.request = ""
        journal.set_status(RunStatus.PAUSED)
        _apply_to_children(journal, pause)


def end(journal: Journal, status: RunStatus, result: dict[str, Any] | None = None) -> None:
    """Give a run its final status, and close its card, children, calls and tasks."""
    run = journal.run
    if card := cards.pending_card(run):
        cards.close_undecided(journal, card, CardStatus.CANCELLED)
    _apply_to_children(journal, cancel)
    not_yet_counted = run.children.filter(status__in=FINAL, delegated_by__finished_at=None)
    for usage in not_yet_counted.values_list("usage", flat=True):
        budgets.spend(run, **usage)
    calls.drop_open_calls(journal, f"Not run: the run was {status}.")
    if run.kind.hosts_an_agent:
        calls.drop_reported_calls(journal)
    for task in run.tasks.filter(status__in=OPEN_TASK):
        caused_the_failure = status == RunStatus.FAILED and task.status == TaskStatus.IN_PROGRESS
        journal.set_task(task, TaskStatus.FAILED if caused_the_failure else TaskStatus.SKIPPED)
    if run.draft_id and run.parent_id is None:
        closing.close_if_merged(journal)
    run.result = result
    journal.set_status(status, summary=result["summary"] if result else None)
    budgets.charge_ancestors_late(run)
    outbox.run_ended(run, whereabouts(run), pull_request_of(run))
    if run.kind.watches_a_promotion:
        outcomes.close(run)


def tell(journal: Journal, text: str, files: Sequence[Attached] = ()) -> Message:
    """Store a person's message for the run's next turn."""
    message = Message(run=journal.run, author=journal.actor, text=text)
    message.attachments = [file.model_dump() for file in files]
    message.seq = journal.emit(
        events.MessageSent(
            message=message.pk, role="operator", text=text, attachments=message.attachments or None
        )
    )
    message.save()
    return message


def effect_under_way(run: Run) -> bool:
    """Whether a call has committed its intent to change something, and has no result yet."""
    return run.calls.filter(finished_at=None).exclude(effect__in=("", Effect.NONE)).exists()


def _apply_to_children(journal: Journal, change: Callable[[Journal], None]) -> None:
    for child in list(journal.run.children.exclude(status__in=FINAL).values_list("pk", flat=True)):
        with Journal.open(child, journal.actor) as child_journal, suppress(Conflict):
            change(child_journal)


def _require_active(journal: Journal) -> Run:
    if journal.run.is_final:
        raise Conflict(f"The run is already {journal.run.status}.")
    return journal.run


def _request(journal: Journal, request: Request) -> None:
    if journal.run.request != request:
        journal.run.request = request
        journal.emit(events.RunRequested(request=request))
