"""Who holds which run. A run changes hands by compare-and-swap, and its epoch fences the rest."""

import os
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from runs.engine import cards
from runs.engine.journal import Journal
from runs.models import FINAL, Approval, CardStatus, Lease, Run, RunStatus

_ACTIVE = [status for status in RunStatus if status not in FINAL]


def take(cluster: str) -> Lease:
    Lease.objects.filter(expires_at__lt=timezone.now()).delete()
    return Lease.objects.create(cluster=cluster, pid=os.getpid(), expires_at=_expiry())


def renew(lease: Lease) -> None:
    """This also brings back a lease that was cleared away while its driver was frozen."""
    lease.expires_at = _expiry()
    lease.save()


def live() -> QuerySet[Lease]:
    return Lease.objects.filter(expires_at__gte=timezone.now())


def claim(lease: Lease, most: int) -> list[Journal]:
    """Take queued runs, oldest first. A conversation has one active run; later ones wait."""
    created = OuterRef("created_at")
    ahead = Run.objects.filter(
        Q(created_at__lt=created) | Q(created_at=created, pk__lt=OuterRef("pk")),
        conversation=OuterRef("conversation"),
        status__in=_ACTIVE,
        parent=None,
    )
    ready = Run.objects.filter(~Exists(ahead) | Q(depth__gt=0), status=RunStatus.QUEUED).order_by(
        "created_at"
    )
    claimed = []
    for run_id in list(ready.values_list("pk", flat=True)[:most]):
        with Journal.open(run_id) as journal:
            if journal.run.status == RunStatus.QUEUED:
                journal.set_status(RunStatus.RUNNING)
                journal.run.driver = lease.pk
                claimed.append(journal)
    return claimed


def sweep(lease: Lease, held: Collection[str]) -> datetime | None:
    """Queue the runs whose timer is due or whose driver is gone, and expire cards.

    Gives the next timer.
    """
    others = live().exclude(pk=lease.pk).values("pk")
    running = Run.objects.filter(status=RunStatus.RUNNING).exclude(driver__in=others)
    for run_id, epoch in list(running.values_list("pk", "epoch")):
        if run_id not in held:
            release(run_id, epoch, "Its worker stopped.")
    overdue = Approval.objects.filter(status=CardStatus.PENDING, expires_at__lte=timezone.now())
    for run_id in list(overdue.values_list("run", flat=True)[:100]):
        with Journal.open(run_id) as journal:
            cards.expire_if_due(journal)
    sleeping = Run.objects.filter(status=RunStatus.SLEEPING)
    # A run that sleeps without a timer sleeps until its children have ended.
    working = Run.objects.filter(parent=OuterRef("pk"), status__in=_ACTIVE)
    due = Q(wake_at__lte=timezone.now()) | (Q(wake_at=None) & ~Exists(working))
    for run_id in list(sleeping.filter(due).values_list("pk", flat=True)):
        with Journal.open(run_id) as journal:
            if journal.run.status == RunStatus.SLEEPING:
                journal.set_status(RunStatus.QUEUED)
    next_timer: datetime | None = sleeping.aggregate(first=Min("wake_at"))["first"]
    return next_timer


def release(run_id: str, epoch: int, reason: str) -> None:
    with Journal.open(run_id) as journal:
        if journal.run.status == RunStatus.RUNNING and journal.run.epoch == epoch:
            journal.set_status(RunStatus.QUEUED, reason=reason)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.HELIX_LEASE_SECONDS)
