"""The one way in which a run changes: under its lock, and together with its events."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from runs import hints
from runs.audit import chain, ledger
from runs.hints import Audience
from runs.models import (
    FINAL,
    HELIX,
    OPEN_CALL,
    Call,
    CallKind,
    CallStatus,
    Event,
    Run,
    RunStatus,
    Task,
    TaskStatus,
)
from runs.telemetry import spans

logger = logging.getLogger(__name__)

_S = RunStatus
TRANSITIONS: dict[str, set[RunStatus]] = {
    _S.QUEUED: {_S.RUNNING, _S.PAUSED, _S.CANCELLED},
    _S.RUNNING: {_S.QUEUED, _S.WAITING, _S.SLEEPING, _S.PAUSED, *FINAL},
    _S.WAITING: {_S.QUEUED, _S.PAUSED, _S.CANCELLED},
    _S.SLEEPING: {_S.QUEUED, _S.PAUSED, _S.CANCELLED},
    _S.PAUSED: {_S.QUEUED, _S.WAITING, _S.CANCELLED},
}
_COLUMNS = [field.attname for field in Run._meta.concrete_fields]


class Fenced(Exception):
    """The run has changed hands. Whoever held it must not write to it again."""


class Journal:
    """Collects the changes to a locked run, and writes them when its transaction ends."""

    def __init__(self, run: Run, actor: str = HELIX) -> None:
        self.run = run
        self.actor = actor
        self._events: list[Event] = []
        self._stored = self._snapshot()

    @classmethod
    @contextmanager
    def open(cls, run_id: str, actor: str = HELIX) -> Iterator["Journal"]:
        """For one change from outside the run's driver."""
        with transaction.atomic():
            journal = cls(Run.objects.select_for_update().get(pk=run_id), actor)
            yield journal
            journal.flush()

    @classmethod
    def begin(cls, run: Run, actor: str, **data: Any) -> None:
        """Write the first event of a run that was just created."""
        journal = cls(run, actor)
        work = {"planner": run.planner, "goal": run.goal, "runbook": run.runbook}
        journal.emit("run.status", status=run.status, inputs=run.inputs, **work, **data)
        journal.flush()
        ledger.record(actor, ledger.RUN_CREATED, run.workspace_id, run=run.pk, title=run.title)
        transaction.on_commit(partial(hints.send, Audience.DRIVERS))

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """For each stretch of a driver's work. It finds out what people have done meanwhile."""
        run = self.run
        with transaction.atomic():
            held = Run.objects.select_for_update().filter(pk=run.pk, epoch=run.epoch)
            found = list(held.values_list("seq", "head", "request"))
            if not found:
                raise Fenced(run.pk)
            run.seq, run.head, run.request = found[0]
            self._stored.update(seq=run.seq, head=run.head, request=run.request)
            yield
            self.flush()

    def emit(self, event_type: str, **data: Any) -> int:
        """Append an event, and give its `seq`."""
        run = self.run
        self._events.append(
            chain.append(
                run, event_type, self.actor, data, run_id=run.pk, workspace_id=run.workspace_id
            )
        )
        return run.seq

    @property
    def last_event(self) -> Event:
        return self._events[-1]

    def set_status(
        self, status: RunStatus, *, wake_at: datetime | None = None, **data: Any
    ) -> None:
        run = self.run
        if status not in TRANSITIONS.get(run.status, ()):
            raise ValueError(f"A run cannot go from {run.status} to {status}.")
        if RunStatus.RUNNING in (run.status, status):
            run.epoch += 1
        run.status, run.wake_at = status, wake_at
        if status != RunStatus.RUNNING:
            run.driver = ""
        if status in FINAL:
            run.finished_at, run.request = timezone.now(), ""
            spans.run_ended(run)
        self.emit("run.status", status=status, **data)
        logger.info("The run is %s", status, extra={"run": run.pk})

    def set_task(self, task: Task, status: TaskStatus) -> None:
        task.status = status
        task.save()
        self.emit("task.status", task=task.key, status=status)

    def set_call(self, call: Call, status: CallStatus, **data: Any) -> None:
        """Saves the call. A control's effects have events of their own, so it gets none."""
        news = call.status != status or not call.seq
        call.status = status
        if status not in OPEN_CALL:
            call.finished_at = timezone.now()
        if news and call.kind != CallKind.CONTROL:
            if not call.seq:
                data = {"args": call.args, "task": call.task and call.task.key, **data}
            if call.verdict and status not in (CallStatus.PROPOSED, CallStatus.RUNNING):
                data |= {"verdict": call.verdict, "by": call.decided_by, "why": call.why}
            if call.finished_at:
                spans.call_ended(self.run, call)
            seq = self.emit(
                "call.status", call=call.pk, tool=call.tool, status=status, risk=call.risk, **data
            )
            call.seq = call.seq or seq
        call.save()

    def flush(self) -> None:
        run, now = self.run, self._snapshot()
        changed = {name: value for name, value in now.items() if value != self._stored[name]}
        if changed:
            Run.objects.filter(pk=run.pk).update(**changed)
        if self._events:
            Event.objects.bulk_create(self._events)
            for watched in {run.pk, run.parent_id, run.root_id} - {None}:
                transaction.on_commit(partial(hints.send, Audience.WATCHERS, str(watched)))
        # A run that ends lets the next one in its conversation start.
        if changed.get("request") or changed.get("status") in (RunStatus.QUEUED, *FINAL):
            transaction.on_commit(partial(hints.send, Audience.DRIVERS))
        self._events, self._stored = [], now

    def _snapshot(self) -> dict[str, Any]:
        return {name: copy(getattr(self.run, name)) for name in _COLUMNS}
