"""The django-q2 task: a driver that advances many runs for a limited time.

One thread does all the database work. A run that waits for a model or a tool costs that thread
nothing, and the runs that become ready together share one commit.

When its time is up, or it is told to shut down, the driver drains: it claims no more runs, lets the
effects that have begun finish, and hands its runs back to the queue.
"""

import logging
import os
import signal
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from django.conf import settings
from django.db import connection
from django.utils import timezone

from runs import locks
from runs.cluster import executor, leases, leftovers, queue, timers
from runs.cluster.session import Session
from runs.data import storage
from runs.engine.calls import fence
from runs.engine.context import mcp_sessions
from runs.engine.controller import HANDED_BACK
from runs.engine.drafts import processes
from runs.engine.jobs import Job
from runs.errors import DATABASE_TROUBLE
from runs.models import Request, RunStatus
from runs.telemetry import logs, spans
from runs.wakeups import wakeups
from tools.core.tree import remove

logger = logging.getLogger(__name__)

_BATCH = 50
_BATCH_SECONDS = 0.02  # kept short, because on SQLite a batch blocks every other writer
_POLL_SECONDS = 2.0
_RETRY_SECONDS = 0.5
_TIDY_SECONDS = 60


def drive(cluster: str) -> None:
    """Run one driver. This is the function that the worker queues as a django-q2 task."""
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
        self.shutdown_deadline = float("inf")  # in a shutdown, when running jobs are stopped
        self.sessions: dict[str, Session] = {}
        # Each item is a session whose job is done, or None as a signal to check the database.
        self.inbox: SimpleQueue[Session | None] = SimpleQueue()
        self.ready: deque[Session] = deque()
        self.next_sweep = self.next_renewal = self.next_tidy = 0.0
        self.lenient_until = 0.0  # until then, other drivers keep their runs without a lease
        self.schedules = timers.Schedules()
        self.drafts = timers.DraftTidying()

    @property
    def shutting_down(self) -> bool:
        return self.shutdown_deadline < float("inf")

    @property
    def draining(self) -> bool:
        return self.shutting_down or time.monotonic() > self.box_ends

    def shut_down(self) -> None:
        """Begin to drain. This is safe to call from a signal handler or another thread."""
        self.shutdown_deadline = min(
            self.shutdown_deadline, time.monotonic() + settings.HELIX_DRAIN_SECONDS
        )
        self.inbox.put(None)

    def run(self) -> None:
        listener = wakeups.Listener(wakeups.Audience.DRIVERS)
        threading.Thread(target=self._listen, args=[listener], daemon=True).start()
        self.lease = leases.take(self.cluster)
        try:
            while self.sessions or not self.draining:
                self._tick()
            self.lease.delete()
        finally:
            self._abandon(list(self.sessions.values()))
            listener.close()
            self.schedules.finish(settings.HELIX_DRAIN_SECONDS)
            self.drafts.finish(settings.HELIX_DRAIN_SECONDS)
            fence.disconnect()

    def _tick(self) -> None:
        news = self._wait()
        try:
            self._advance()
            if news or time.monotonic() >= self.next_sweep:
                self._check_database()
        except DATABASE_TROUBLE as error:
            logger.error("The database failed, and the driver will try again: %s", error)
            connection.close()
            time.sleep(_RETRY_SECONDS)
            # The other drivers could not renew their leases either.
            self.lenient_until = time.monotonic() + settings.HELIX_LEASE_SECONDS
            self.next_sweep = self.next_renewal = 0

    def _wait(self) -> bool:
        """Wait for a finished job, a wake-up or the next sweep. Returns whether it was woken up."""
        arrived = []
        timeout = 0 if self.ready else max(self.next_sweep - time.monotonic(), 0)
        with suppress(Empty):
            arrived.append(self.inbox.get(timeout=timeout))
            while not self.inbox.empty():
                arrived.append(self.inbox.get_nowait())
        self.ready.extend(filter(None, arrived))
        return None in arrived

    def _advance(self) -> None:
        """Advance a batch of ready sessions, then start their next jobs."""
        batch = [self.ready.popleft() for _ in range(min(len(self.ready), _BATCH))]
        batch = [session for session in batch if self.sessions.get(session.run_id) is session]
        for session in batch:
            session.journal.draining = self.draining
        try:
            _advance_together(batch)
        except DATABASE_TROUBLE:
            # A session that was rolled back is ahead of its rows. Unless it can start over, it is
            # dropped and its run is queued again. The other sessions keep their jobs' results.
            rolled_back = [session for session in batch if session.resumed]
            self._abandon([session for session in rolled_back if not session.start_over()])
            self.ready.extendleft(reversed(batch))
            raise
        self.ready.extendleft(session for session in reversed(batch) if not session.resumed)
        for session in batch:
            if session.resumed:
                self._dispatch(session)

    def _dispatch(self, session: Session) -> None:
        """After a commit, start the session's next job, or drop the session if it has none."""
        job, run = session.job, session.journal.run
        session.resumed = session.starting_over = False
        if job is None:
            del self.sessions[session.run_id]
            if run.status == RunStatus.SLEEPING or run.parent_id or run.draft_id:
                self.next_sweep = 0
            if run.is_final:
                executor.start(Job(partial(remove, storage.scratch_folder(run.pk))))
            if run.is_final and run.draft_id:
                self.drafts.due_at = 0
        elif self.draining and job.repeatable:
            self._hand_back(session)
        else:
            with logs.about(run.pk):
                session.future = executor.start(job, run.workspace_id)
            session.future.add_done_callback(lambda _: self.inbox.put(session))

    def _check_database(self) -> None:
        """Renew the lease, sweep, act on cancellations and claim queued runs."""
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
        """Queue the runs of dead drivers, fire due timers, and set the time of the next sweep."""
        now = time.monotonic()
        if now >= self.lenient_until:
            leases.release_orphans(self.lease)
            processes.mark_the_lost()
            mcp_sessions.mark_the_lost()
        timer = min(filter(None, [timers.fire_those_due(), self.schedules.tend()]), default=None)
        until_timer = (timer - timezone.now()).total_seconds() if timer else _POLL_SECONDS
        self.next_sweep = min(now + min(until_timer, _POLL_SECONDS), self.next_renewal)
        if now >= self.next_tidy:
            self.next_tidy = now + _TIDY_SECONDS
            leftovers.remove_scratch_folders()
            fence.disconnect()  # a firewall may silently drop a connection that is idle for long
        leftovers.free_unapplied_contents()
        self.drafts.tend()

    def _claim(self) -> None:
        if len(self.ready) >= _BATCH:  # this driver is busy, and another may have no work
            self.inbox.put(None)
            return
        held = [session.journal.run for session in self.sessions.values()]
        claimed = [Session(journal) for journal in queue.claim(self.lease, held)]
        self._abandon([old for new in claimed if (old := self.sessions.get(new.run_id))])
        self.sessions.update((session.run_id, session) for session in claimed)
        self.ready.extend(claimed)
        if len(claimed) == queue.AT_ONCE:
            self.inbox.put(None)

    def _stop_unwanted_jobs(self) -> None:
        """Stop the jobs of runs that were cancelled or changed hands, or that delay a shutdown."""
        requests = leases.requests_of(self.lease, self.sessions)
        past_deadline = time.monotonic() > self.shutdown_deadline
        for session in list(self.sessions.values()):
            if session.run_id not in requests:
                self._abandon([session])
            elif not (session.job and session.future) or session.future.done():
                continue
            elif self.shutting_down and session.job.repeatable:
                self._hand_back(session)
            elif requests[session.run_id] == Request.CANCEL or past_deadline:
                executor.stop(session.job, session.future)

    def _hand_back(self, session: Session) -> None:
        self._abandon([session])
        with suppress(*DATABASE_TROUBLE):  # if this fails, the run is queued when the lease ends
            leases.release(session.run_id, session.epoch, HANDED_BACK)

    def _abandon(self, sessions: list[Session]) -> None:
        """Forget the sessions and stop their jobs, without writing to the database."""
        for session in sessions:
            self.sessions.pop(session.run_id, None)
            if session.job and session.future:
                executor.stop(session.job, session.future)

    def _listen(self, listener: wakeups.Listener) -> None:
        with suppress(OSError):  # closed: the driver is done
            while True:
                if listener.receive(timeout=60) is not None:
                    self.inbox.put(None)


def _advance_together(sessions: list[Session]) -> None:
    """Advance as many sessions as there is time for, in one commit.

    A shared transaction never waits for a lock. If no session could be advanced that way, the first
    one goes alone, and may wait.
    """
    if len(sessions) > 1 and not sessions[0].needs_workspace:
        _advance_those_free([session for session in sessions if not session.needs_workspace])
    if sessions and not any(session.resumed for session in sessions):
        sessions[0].advance()


def _advance_those_free(sessions: list[Session]) -> None:
    with locks.free_families({session.journal.run.family_id for session in sessions}) as free:
        ends = time.monotonic() + _BATCH_SECONDS
        for session in sessions:
            if session.journal.run.family_id in free:
                session.advance()
                if time.monotonic() > ends:
                    return
