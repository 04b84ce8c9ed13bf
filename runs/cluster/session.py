"""One run in the hands of a driver."""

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
        self.resumed = False  # since its last commit, so a rollback leaves it ahead of its rows
        self.starting_over = False  # after a rollback, and until its next commit

    @property
    def needs_workspace(self) -> bool:
        """Whether its next transaction takes the workspace's lock, and so cannot be shared."""
        return self.journal.run.kind.watches_a_promotion or bool(
            self.job and self.job.then_lock_workspace
        )

    def start_over(self) -> bool:
        """After a rollback: go on from the rows, if that saves a finished call's result.

        Letting go of the run would put that call in doubt. But it is tried only once, as the
        result may be the very thing that the database refuses.
        """
        if self.starting_over or not self.journal.unsaved:
            return False
        self.job, self.resumed, self.starting_over = None, False, True
        return True

    def advance(self) -> Job | None:
        """Give the controller its job's result, and get its next job. None: the run is let go."""
        try:
            if self.starting_over:
                self._reload()
            fenced = self.journal.fenced(with_workspace=self.needs_workspace)
            with logs.about(self.run_id), fenced:
                self.job = self._resume()
        except Fenced:
            logger.warning("The run has changed hands", extra={"run": self.run_id})
            self.job, self.resumed = None, True
        except DATABASE_TROUBLE:
            raise  # the database's trouble, not the run's
        except Exception as error:
            logger.exception("The controller failed", extra={"run": self.run_id})
            self.job, self.resumed = None, True
            self._hand_to_a_person(error)
        return self.job

    def _reload(self) -> None:
        run = Run.objects.get(pk=self.run_id)
        if run.epoch != self.epoch:
            raise Fenced(self.run_id)
        old, self.journal = self.journal, Journal(run)
        self.journal.unsaved, self.journal.draining = old.unsaved, old.draining
        self.steps = control(self.journal)

    def _resume(self) -> Job | None:
        future, self.future, self.resumed = self.future, None, True
        try:
            if future is None:
                return next(self.steps)
            if error := Stopped() if future.cancelled() else future.exception():
                return self.steps.throw(error)
            return self.steps.send(future.result())
        except StopIteration:
            return None

    def _hand_to_a_person(self, error: Exception) -> None:
        """Trying again at once would fail again, for ever."""
        problem = storable(shorten(f"{type(error).__name__}: {error}", 300))
        with Journal.open(self.run_id) as journal:
            if journal.run.status == RunStatus.RUNNING and journal.run.epoch == self.epoch:
                journal.run.request = ""
                cards.ask(
                    journal,
                    f"Helix met an error of its own, and has logged it: {problem}\n\n"
                    "Answer to try again.",
                )
