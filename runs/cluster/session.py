"""One run that a driver holds: its controller, and the job that the controller waits for."""

import logging
from concurrent.futures import Future
from typing import Any

from runs.engine.controller import control
from runs.engine.jobs import Job, Stopped
from runs.engine.state import cards
from runs.engine.state.journal import Fenced, Journal
from runs.errors import DATABASE_TROUBLE
from runs.models import Run, RunStatus
from runs.telemetry import logs
from tools.core.text import shorten, storable

logger = logging.getLogger(__name__)


class Session:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.run_id = journal.run.pk
        self.epoch = journal.run.epoch
        self.steps = control(journal)
        self.job: Job | None = None
        self.future: Future[Any] | None = None
        # Whether the controller has run since the last commit. If so, a rollback leaves it ahead of
        # the run's rows.
        self.resumed = False
        self.starting_over = False  # true from a rollback until the next commit

    @property
    def needs_workspace(self) -> bool:
        """Whether its next transaction takes the workspace's lock, and so cannot be shared."""
        return self.journal.run.kind.watches_a_promotion or bool(
            self.job and self.job.then_lock_workspace
        )

    def start_over(self) -> bool:
        """After a rollback, restart the controller if that saves a finished call's result.

        Returns whether it will restart. Dropping the run instead would put that call in doubt. This
        is tried only once, because the result may be the very thing that the database refuses.
        """
        if self.starting_over or not self.journal.unsaved:
            return False
        self.job = None
        self.resumed = False
        self.starting_over = True
        return True

    def advance(self) -> Job | None:
        """Give the controller its job's result. Returns its next job, or None if it has stopped."""
        try:
            if self.starting_over:
                self._reload()
            fenced = self.journal.fenced(with_workspace=self.needs_workspace)
            with logs.about(self.run_id), fenced:
                self.job = self._resume()
        except Fenced:
            logger.warning("The run has changed hands", extra={"run": self.run_id})
            self.job = None
            self.resumed = True
        except DATABASE_TROUBLE:
            raise  # this is not the run's fault, and the driver tries again
        except Exception as error:
            logger.exception("The controller failed", extra={"run": self.run_id})
            self.job = None
            self.resumed = True
            self._hand_to_a_person(error)
        return self.job

    def _reload(self) -> None:
        run = Run.objects.get(pk=self.run_id)
        if run.epoch != self.epoch:
            raise Fenced(self.run_id)
        old = self.journal
        self.journal = Journal(run)
        self.journal.unsaved = old.unsaved
        self.journal.draining = old.draining
        self.steps = control(self.journal)

    def _resume(self) -> Job | None:
        future = self.future
        self.future = None
        self.resumed = True
        try:
            if future is None:
                return next(self.steps)
            error = Stopped() if future.cancelled() else future.exception()
            if error:
                return self.steps.throw(error)
            return self.steps.send(future.result())
        except StopIteration:
            return None

    def _hand_to_a_person(self, error: Exception) -> None:
        """Open a card about an unexpected error, since retrying at once would fail for ever."""
        problem = storable(shorten(f"{type(error).__name__}: {error}", 300))
        with Journal.open(self.run_id) as journal:
            if journal.run.status == RunStatus.RUNNING and journal.run.epoch == self.epoch:
                journal.run.request = ""
                cards.ask(
                    journal,
                    f"Helix met an error of its own, and has logged it: {problem}\n\n"
                    "Answer to try again.",
                )
