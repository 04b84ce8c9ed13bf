"""One run in the hands of a driver."""

import logging
from concurrent.futures import Future
from typing import Any

from runs.engine import cards
from runs.engine.controller import control
from runs.engine.jobs import Job, Stopped
from runs.engine.journal import Fenced, Journal
from runs.errors import DATABASE_TROUBLE
from runs.models import RunStatus
from runs.telemetry import logs
from tools.text import shorten, storable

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

    def advance(self) -> Job | None:
        """Give the controller its job's result, and get its next job. None: the run is let go."""
        try:
            with logs.about(self.run_id), self.journal.fenced():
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
