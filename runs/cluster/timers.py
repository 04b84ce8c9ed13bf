"""Whatever is due at a time: sleeping runs, expiring cards, schedules and tidying drafts."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from runs.cluster import executor
from runs.engine import triggers
from runs.engine.drafts import closing
from runs.engine.jobs import Job
from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.models import (
    ACTIVE,
    Approval,
    CardStatus,
    Run,
    RunStatus,
    Trigger,
    drafts_folder,
    statements,
)

logger = logging.getLogger(__name__)

_AT_ONCE = 100
_TIDY_DRAFTS_SECONDS = 1.5


def _earliest(rows: Callable[[], QuerySet[Any]], column: str) -> statements.Query[Any]:
    return statements.Query(
        lambda: rows().exclude(**{column: None}).order_by(column).values_list(column)[:1]
    )


def _sleeping() -> QuerySet[Run]:
    return Run.objects.filter(status=RunStatus.SLEEPING)


def _pending() -> QuerySet[Approval]:
    return Approval.objects.filter(status=CardStatus.PENDING)


def _wake(run_id: str) -> None:
    with Journal.open(run_id) as journal:
        run = journal.run
        if run.status == RunStatus.SLEEPING and (run.wake_at or run.created_at) <= timezone.now():
            journal.set_status(RunStatus.QUEUED)


def _wake_those_due() -> None:
    due = _sleeping().filter(wake_at__lte=timezone.now()).order_by("wake_at")
    for run_id in list(due.values_list("pk", flat=True)[:_AT_ONCE]):
        _wake(run_id)


def _expire_those_due() -> None:
    overdue = _pending().filter(expires_at__lte=timezone.now())
    for run_id in list(overdue.values_list("run", flat=True)[:_AT_ONCE]):
        with Journal.open(run_id) as journal:
            cards.expire_if_due(journal)


_TIMERS = (
    (_earliest(_sleeping, "wake_at"), _wake_those_due),
    (_earliest(_pending, "expires_at"), _expire_those_due),
)
_NEXT_SCHEDULE = _earliest(Trigger.objects.all, "next_at")
# A run that sleeps without a timer sleeps until its children have ended.
_DONE_WAITING = statements.Query(
    lambda: (
        _sleeping()
        .filter(~Exists(Run.objects.filter(parent=OuterRef("pk"), status__in=ACTIVE)), wake_at=None)
        .values_list("pk")
    )
)


def fire_those_due() -> datetime | None:
    """Wake the runs and expire the cards that are due. Returns when the next timer is due."""
    for (run_id,) in _DONE_WAITING.rows():
        _wake(run_id)
    times = []
    for earliest, fire in _TIMERS:
        if (rows := earliest.rows()) and rows[0][0] <= timezone.now():
            fire()
            rows = earliest.rows()
        times += [moment for (moment,) in rows]
    return min(times, default=None)


class Schedules:
    """Fires scheduled triggers. Firing reads their runbooks, so it is done as a job."""

    def __init__(self) -> None:
        self.firing: Future[None] | None = None

    def tend(self) -> datetime | None:
        """Fire the due schedules. Returns when the next is due, or None while some are firing."""
        if (self.firing and not self.firing.done()) or not (rows := _NEXT_SCHEDULE.rows()):
            return None
        due_at: datetime = rows[0][0]
        if due_at > timezone.now():
            return due_at
        self.firing = executor.start(Job(_fire_schedules))
        return None

    def finish(self, seconds: float) -> None:
        if self.firing:
            wait([self.firing], seconds)


def _fire_schedules() -> None:
    try:
        triggers.fire_those_due()
    except Exception:
        logger.exception("Firing the schedules failed, and the next sweep will try again")
    finally:
        connection.close()


class DraftTidying:
    """Removes the copies of drafts that have ended. That takes a while, so it is done as a job."""

    def __init__(self) -> None:
        self.tidying: Future[None] | None = None
        self.due_at = 0.0

    def tend(self) -> None:
        if (self.tidying and not self.tidying.done()) or time.monotonic() < self.due_at:
            return
        self.due_at = time.monotonic() + _TIDY_DRAFTS_SECONDS
        if drafts_folder().is_dir():
            self.tidying = executor.start(Job(_tidy_drafts))

    def finish(self, seconds: float) -> None:
        if self.tidying:
            wait([self.tidying], seconds)


def _tidy_drafts() -> None:
    try:
        closing.tidy()
    except Exception:
        logger.exception("Tidying the drafts failed, and the next sweep will try again")
    finally:
        connection.close()
