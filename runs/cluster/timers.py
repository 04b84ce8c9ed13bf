"""Whatever is due at a time: sleeping runs, expiring cards and schedules."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from runs.engine import cards, triggers
from runs.engine.journal import Journal
from runs.models import ACTIVE, Approval, CardStatus, Run, RunStatus, Trigger, statements

_AT_ONCE = 100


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
    (_earliest(Trigger.objects.all, "next_at"), triggers.fire_those_due),
)
# A run that sleeps without a timer sleeps until its children have ended.
_DONE_WAITING = statements.Query(
    lambda: (
        _sleeping()
        .filter(~Exists(Run.objects.filter(parent=OuterRef("pk"), status__in=ACTIVE)), wake_at=None)
        .values_list("pk")
    )
)


def fire_those_due() -> datetime | None:
    """Gives the time of the next."""
    for (run_id,) in _DONE_WAITING.rows():
        _wake(run_id)
    times = []
    for earliest, fire in _TIMERS:
        if (rows := earliest.rows()) and rows[0][0] <= timezone.now():
            fire()
            rows = earliest.rows()
        times += [moment for (moment,) in rows]
    return min(times, default=None)
