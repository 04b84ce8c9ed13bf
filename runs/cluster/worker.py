"""`helix worker`: runs a django-q2 cluster, and sees to it that one driver is always at work."""

import logging
import multiprocessing
import resource
import secrets
import signal
import threading
import time
from contextlib import suppress
from datetime import timedelta

import psutil
from django import db
from django.conf import settings
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from runs.cluster import sentinel
from runs.cluster.broker import WakingBroker
from runs.cluster.cloner import Cloner
from runs.cluster.driver import drive
from runs.cluster.keeper.server import Keeper
from runs.cluster.lifeline import Lifeline
from runs.errors import DATABASE_TROUBLE
from runs.models import Lease, statements
from runs.notifications.sender import Sender
from tools.registry import own_tools
from tools.sandbox.limits import Limits

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0
_START_SECONDS = 5
_MOST_FAILED_STARTS = 3
_OPEN_FILES = 16384
_NEVER = float("-inf")
_LEASES = statements.Query(
    lambda cluster: Lease.objects.filter(cluster=cluster).values_list(
        "pk", "pid", "draining", "expires_at"
    )
)


def run_worker() -> int:
    """Run the worker and return its exit code, which is not 0 if it should be started again."""
    own_tools()  # imported once, before the forks
    _allow_more_open_files()
    worker = Worker(f"helix-{secrets.token_hex(6)}")
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: worker.stop.set())
    threading.Thread(target=Sender().run, name="sender", daemon=True).start()  # after the fork
    threading.Thread(target=Cloner().run, name="cloner", daemon=True).start()
    keeper = Keeper(worker.cluster)
    try:
        return worker.watch()
    finally:
        worker.wind_down()
        keeper.close()


def _allow_more_open_files() -> None:
    """The usual limit of 1,024 is too low for the connections that gateways carry."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


class Worker:
    def __init__(self, cluster: str) -> None:
        # A queue of its own, so that every host gets a driver and no host gets two.
        self.cluster = cluster
        self.broker = WakingBroker(cluster)
        self.stop = threading.Event()
        self.asked_at = _NEVER  # when a driver was queued that has not started yet
        self.failed_starts = 0
        # Delete the tasks that killed clusters left in their queues.
        unclaimed = timezone.now() - timedelta(minutes=5)
        OrmQ.objects.filter(lock__lt=unclaimed).delete()
        db.connections.close_all()
        multiprocessing.set_start_method("fork", force=True)
        self.lifeline = Lifeline()
        self.sentinel = multiprocessing.Process(
            target=sentinel.guard, args=(cluster, self.lifeline)
        )
        self.sentinel.start()

    def watch(self) -> int:
        while not self.stop.is_set():
            if not self.sentinel.is_alive() or self.failed_starts >= _MOST_FAILED_STARTS:
                logger.error("The cluster no longer starts tasks")
                return 1
            try:
                self._ensure_driver()
            except DATABASE_TROUBLE as error:
                logger.error("The database failed: %s", error)
                db.connections.close_all()
                # The driver may be fine, so this does not count as a failed start.
                self.asked_at = time.monotonic()
                self.failed_starts = 0
            self.stop.wait(_LOOK_SECONDS if self.asked_at == _NEVER else _LOOK_SECONDS / 5)
        return 0

    def wind_down(self) -> None:
        """Stop the cluster. Idle processes end at once, and a driver finishes its effects."""
        members = self._members()
        for member in members:
            with suppress(psutil.Error):
                member.terminate()
        deadline = time.monotonic() + settings.HELIX_DRAIN_SECONDS + Limits().grace + 2
        while time.monotonic() < deadline and any(map(_alive, members)):
            time.sleep(0.05)
        self.lifeline.cut()
        with suppress(*DATABASE_TROUBLE):
            self.broker.purge_queue()

    def _ensure_driver(self) -> None:
        own = _LEASES.rows(self.cluster)
        # No need to wait for the lease of a process that we can see is gone.
        dead = [pk for pk, pid, *_ in own if not psutil.pid_exists(pid)]
        if dead:
            Lease.objects.filter(pk__in=dead).delete()
            self._note_driver_started()  # it died, but it did start
        now = timezone.now()
        if any(pk not in dead and not draining and ends >= now for pk, _, draining, ends in own):
            self._note_driver_started()
        elif time.monotonic() - self.asked_at > _START_SECONDS:
            if self.asked_at != _NEVER:
                self.failed_starts += 1
            self.asked_at = time.monotonic()
            self.broker.purge_queue()
            async_task(f"{drive.__module__}.drive", self.cluster, broker=self.broker)

    def _note_driver_started(self) -> None:
        self.asked_at = _NEVER
        self.failed_starts = 0

    def _members(self) -> list[psutil.Process]:
        """Return the sentinel and its pool, but not the commands, which get their own signals."""
        try:
            head = psutil.Process(self.sentinel.pid)
            return [head, *head.children()]
        except psutil.Error:
            return []


def _alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
