"""Which driver holds which run.

A run changes hands by compare-and-swap. That raises its epoch, which stops the previous driver from
writing to it.
"""

import os
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.models import Lease, Run, RunStatus, statements

MOST_CRASHES = 5

_HELD_BY_OTHERS = statements.Query(
    lambda lease: (
        Run.objects.filter(status=RunStatus.RUNNING).exclude(driver=lease).values_list("pk")[:1]
    )
)
_HELD = statements.Query(
    lambda lease: Run.objects.filter(status=RunStatus.RUNNING, driver=lease).values_list(
        "pk", "epoch", "request"
    )
)


def take(cluster: str) -> Lease:
    Lease.objects.filter(expires_at__lt=timezone.now()).delete()
    return Lease.objects.create(cluster=cluster, pid=os.getpid(), expires_at=_expiry())


def renew(lease: Lease) -> None:
    """Extend a lease. This also restores one that was deleted while its driver was frozen."""
    lease.expires_at = _expiry()
    lease.save()


def live() -> QuerySet[Lease]:
    return Lease.objects.filter(expires_at__gte=timezone.now())


def requests_of(lease: Lease, held: Collection[str]) -> dict[str, str]:
    """Return the pause or cancel request, or "", of each run under this lease.

    A run under the lease that is not in `held` was dropped by its driver, and is queued again.
    """
    rows = _HELD.rows(lease.pk)
    for run_id, epoch, _ in rows:
        if run_id not in held:
            release(run_id, epoch, "Its worker lost the database.")
    return {run_id: request for run_id, _, request in rows}


def release_orphans(lease: Lease) -> None:
    """Queue the runs whose driver is gone."""
    if _HELD_BY_OTHERS.rows(lease.pk):
        running = Run.objects.filter(status=RunStatus.RUNNING).exclude(driver=lease.pk)
        orphans = running.exclude(driver__in=live().values("pk")).values_list("pk", "epoch")
        for run_id, epoch in list(orphans):
            release(run_id, epoch, "Its worker stopped.", crashed=True)


def release(run_id: str, epoch: int, reason: str, *, crashed: bool = False) -> None:
    """Queue a running run again. If its workers keep crashing, ask a person instead."""
    with Journal.open(run_id) as journal:
        run = journal.run
        if run.status != RunStatus.RUNNING or run.epoch != epoch:
            return
        if crashed:
            run.crashes += 1
        if run.crashes < MOST_CRASHES:
            journal.set_status(RunStatus.QUEUED, reason=reason)
            return
        run.request = ""
        cards.ask(
            journal,
            f"Its worker has died {MOST_CRASHES} times at this same step, so the step may be what "
            "kills it. The worker's log may tell why.\n\nAnswer to try again.",
        )


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.HELIX_LEASE_SECONDS)
