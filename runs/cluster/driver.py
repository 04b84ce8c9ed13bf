"""The django-q2 task: a time-boxed driver of many runs.

One thread does all the database work. A run that waits for a model or a tool costs it nothing,
and the runs that become ready together share one commit.
"""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from runs import hints, storage
from runs.cluster import executor, leases
from runs.cluster.session import Session
from runs.engine import triggers
from runs.engine.jobs import Job
from runs.models import FINAL, Request, Run, RunStatus
from runs.telemetry import logs, spans
from tools.tree import remove

logger = logging.getLogger(__name__)

_MOST_RUNS = 2000
_BATCH = 50
_POLL_SECONDS = 1.0
_TIDY_SECONDS = 60


def drive(cluster: str) -> None:
    driver = Driver(cluster)
    signal.signal(signal.SIGTERM, lambda *_: driver.shut_down())
    # django-q2 ignores SIGINT, and commands would inherit that. A handler is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        driver.run()
    finally:
        spans.flush()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if driver.shutting_down:
        os.kill(os.getpid(), signal.SIGTERM)


class Driver:
    def __init__(self, cluster: str, box: float | None = None) -> None:
        self.cluster = cluster
        self.box_ends = time.monotonic() + (box or settings.HELIX_DRIVER_BOX_SECONDS)
        self.patience_ends = float("inf")
        self.sessions: dict[str, Session] = {}
        # A session whose job is done, or None: there may be news in the database.
        self.inbox: SimpleQueue[Session | None] = SimpleQueue()
        self.next_sweep = self.next_renewal = self.next_tidy = 0.0

    @property
    def shutting_down(self) -> bool:
        return self.patience_ends < float("inf")

    @property
    def draining(self) -> bool:
        return self.shutting_down or time.monotonic() > self.box_ends

    def shut_down(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self.patience_ends = min(
            self.patience_ends, time.monotonic() + settings.HELIX_DRAIN_SECONDS
        )
        self.inbox.put(None)

    def run(self) -> None:
        listener = hints.Listener(hints.Audience.DRIVERS)
        threading.Thread(target=self._listen, args=[listener], daemon=True).start()
        self.lease = leases.take(self.cluster)
        try:
            while self.sessions or not self.draining:
                self._tick()
            self.lease.delete()
        finally:
            self._abandon(list(self.sessions.values()))
            listener.close()

    def _tick(self) -> None:
        ready, news = self._wait()
        try:
            self._advance(ready)
            if news or time.monotonic() >= self.next_sweep:
                self._look_around()
        except OperationalError:
            # Rows are the truth: the next sweep queues whatever was let go here.
            logger.exception("The database failed; the driver will try again")
            connection.close()
            self.next_sweep = time.monotonic() + _POLL_SECONDS

    def _wait(self) -> tuple[list[Session], bool]:
        arrived = []
        with suppress(Empty):
            arrived.append(self.inbox.get(timeout=max(self.next_sweep - time.monotonic(), 0)))
            while len(arrived) < _BATCH:
                arrived.append(self.inbox.get_nowait())
        ready = [s for s in arrived if s and self.sessions.get(s.run_id) is s]
        return ready, None in arrived

    def _advance(self, sessions: list[Session]) -> None:
        if not sessions:
            return
        try:
            with transaction.atomic():
                if len(sessions) > 1:  # all at once, as one of them may go on to lock the ledger
                    runs = Run.objects.filter(pk__in=[session.run_id for session in sessions])
                    list(runs.select_for_update().order_by("depth", "pk").values_list("pk"))
                for session in sessions:
                    session.advance()
        except OperationalError:
            self._abandon(sessions)
            raise
        for session in sessions:
            self._dispatch(session)

    def _dispatch(self, session: Session) -> None:
        job, run = session.job, session.journal.run
        if job is None:
            del self.sessions[session.run_id]
            if run.status == RunStatus.SLEEPING or run.parent_id:
                self.next_sweep = 0
            if run.is_final:
                executor.start(Job(partial(remove, storage.scratch_folder(run.pk))))
        elif self.draining and job.repeatable:
            self._hand_back(session)
        else:
            with logs.about(run.pk):
                session.future = executor.start(job)
            session.future.add_done_callback(lambda _: self.inbox.put(session))

    def _look_around(self) -> None:
        now = time.monotonic()
        if now >= self.next_renewal or self.draining != self.lease.draining:
            self.lease.draining = self.draining
            leases.renew(self.lease)
            self.next_renewal = now + settings.HELIX_LEASE_SECONDS / 4
        if now >= self.next_sweep:
            self._sweep()
        self._stop_unwanted_jobs()
        if not self.draining:
            self._claim()

    def _sweep(self) -> None:
        now = time.monotonic()
        triggers.fire_those_due()
        timer = leases.sweep(self.lease, self.sessions)
        until_timer = (timer - timezone.now()).total_seconds() if timer else _POLL_SECONDS
        self.next_sweep = min(now + min(until_timer, _POLL_SECONDS), self.next_renewal)
        if now >= self.next_tidy:
            self.next_tidy = now + _TIDY_SECONDS
            _tidy_scratch()

    def _claim(self) -> None:
        room = min(_MOST_RUNS - len(self.sessions), _BATCH)
        claimed = [Session(journal) for journal in leases.claim(self.lease, room)]
        self._abandon([old for new in claimed if (old := self.sessions.get(new.run_id))])
        self.sessions.update((session.run_id, session) for session in claimed)
        self._advance(claimed)
        if len(claimed) == _BATCH:
            self.inbox.put(None)

    def _stop_unwanted_jobs(self) -> None:
        if not self.sessions:
            return
        held = Run.objects.filter(status=RunStatus.RUNNING, driver=self.lease.pk)
        requests = dict(held.values_list("pk", "request"))
        out_of_patience = time.monotonic() > self.patience_ends
        for session in list(self.sessions.values()):
            assert session.job
            assert session.future
            if session.run_id not in requests:
                self._abandon([session])
            elif self.shutting_down and session.job.repeatable:
                self._hand_back(session)
            elif requests[session.run_id] == Request.CANCEL or out_of_patience:
                executor.stop(session.job, session.future)

    def _hand_back(self, session: Session) -> None:
        self._abandon([session])
        leases.release(session.run_id, session.epoch, "Its worker is stopping.")

    def _abandon(self, sessions: list[Session]) -> None:
        for session in sessions:
            self.sessions.pop(session.run_id, None)
            if session.job and session.future:
                executor.stop(session.job, session.future)

    def _listen(self, listener: hints.Listener) -> None:
        with suppress(OSError):  # closed: the driver is done
            while True:
                if listener.receive(timeout=60) is not None:
                    self.inbox.put(None)


def _tidy_scratch() -> None:
    """Remove the scratch folders of runs that ended away from any driver."""
    top = storage.scratch_folder("")
    names = os.listdir(top) if top.is_dir() else []
    for run_id in Run.objects.filter(pk__in=names, status__in=FINAL).values_list("pk", flat=True):
        executor.start(Job(partial(remove, top / run_id)))
