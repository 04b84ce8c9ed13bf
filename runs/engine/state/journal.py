"""The one way in which a run changes: under its lock, and together with its events."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import JSONField
from django.utils import timezone

from runs import locks
from runs.audit import chain, ledger
from runs.engine.state import transitions
from runs.models import (
    FINAL,
    HELIX,
    OPEN_CALL,
    Call,
    CallKind,
    CallStatus,
    Conversation,
    Event,
    Run,
    RunStatus,
    Task,
    TaskStatus,
    kind_of,
    statements,
)
from runs.shapes import events
from runs.telemetry import spans
from runs.wakeups import wakeups
from runs.wakeups.wakeups import Audience

logger = logging.getLogger(__name__)

_COLUMNS = [field.attname for field in Run._meta.concrete_fields]
_CHANGED_IN_PLACE = [f.attname for f in Run._meta.concrete_fields if isinstance(f, JSONField)]
_HELD = statements.Query(
    lambda pk: (
        Run.objects.select_for_update(of=["self"], no_key=True)
        .filter(pk=pk)
        .values_list("epoch", "seq", "head", "request", "warnings", "workspace__revision")
    )
)
_PLACE = statements.Query(
    lambda pk: Run.objects.filter(pk=pk).values_list("root", "workspace", "planner")
)
_ROOT = statements.Query(
    lambda pk: Run.objects.select_for_update(no_key=True).filter(pk=pk).values_list("pk")
)
_LOCKED = statements.Query(lambda pk: Run.objects.select_for_update(no_key=True).filter(pk=pk))


class Fenced(Exception):
    """The run has changed hands. Whoever held it must not write to it again."""


class Journal:
    """Collects the changes to a locked run, and writes them when its transaction ends."""

    def __init__(self, run: Run, actor: str = HELIX) -> None:
        self.run = run
        self.actor = actor
        self.revision = ""  # the workspace's revision, as the driver last saw it
        self.kept: dict[object, Any] = {}  # a cache of values that last until the revision changes
        self.draining = False  # whether the driver is stopping, and so begins no more calls
        # The results of irreversible calls, by call, from when they end until they are committed.
        self.unsaved: dict[str, Any] = {}
        self._events: list[Event] = []
        self._stored = self._snapshot()

    @classmethod
    @contextmanager
    def open(cls, run_id: str, actor: str = HELIX) -> Iterator["Journal"]:
        """Lock and load a run, for one change from outside its driver."""
        if not (place := _PLACE.rows(run_id)):
            raise Run.DoesNotExist(run_id)
        root_id, workspace_id, planner = place[0]
        with _locked(
            run_id, root_id, workspace_id, with_workspace=kind_of(planner).watches_a_promotion
        ):
            run = _LOCKED.first(run_id)
            assert run
            journal = cls(run, actor)
            yield journal
            journal.flush()

    @classmethod
    def begin(cls, run: Run, actor: str, level: Conversation | None = None) -> None:
        """Write the first event of a run that was just created. A child run has no `level`."""
        journal = cls(run, actor)
        created = events.RunCreated(
            status=run.status,
            inputs=run.inputs,
            planner=run.planner,
            goal=run.goal,
            runbook=run.runbook,
            attachments=run.attachments or None,
            parent=run.parent_id,
        )
        if level:
            created.autonomy, created.threshold = level.autonomy, level.threshold
            created.model, created.effort = level.model or None, level.effort or None
        if run.trigger:
            created.trigger, created.mode = run.trigger, run.mode
        journal.emit(created)
        journal.flush()
        ledger.record(actor, ledger.RUN_CREATED, run.workspace_id, run=run.pk, title=run.title)
        transaction.on_commit(partial(wakeups.send, Audience.DRIVERS))

    @contextmanager
    def fenced(self, *, with_workspace: bool = False) -> Iterator[None]:
        """Lock the run for one transaction of its driver. Raises Fenced if it has changed hands.

        This also loads what people may have changed meanwhile, such as a request to pause.
        """
        run = self.run
        with _locked(run.pk, run.root_id, run.workspace_id, with_workspace=with_workspace):
            found = _HELD.rows(run.pk)
            if not found or found[0][0] != run.epoch:
                raise Fenced(run.pk)
            _, run.seq, run.head, run.request, run.warnings, self.revision = found[0]
            self._stored.update(
                seq=run.seq, head=run.head, request=run.request, warnings=copy(run.warnings)
            )
            yield
            self.flush()

    def emit(self, event: events.RunEvent) -> int:
        """Append an event, and return its `seq`."""
        run = self.run
        self._events.append(
            chain.append(
                run,
                event.type,
                self.actor,
                event.data(),
                run_id=run.pk,
                workspace_id=run.workspace_id,
            )
        )
        return run.seq

    def warn(self, text: str) -> None:
        """Give the run's operators a warning, unless they have had it already."""
        if text not in self.run.warnings:
            self.run.warnings = [*self.run.warnings, text]
            self.emit(events.Warned(text=text))

    @property
    def last_event(self) -> Event:
        return self._events[-1]

    def set_status(
        self,
        status: RunStatus,
        *,
        wake_at: datetime | None = None,
        reason: str | None = None,
        summary: str | None = None,
    ) -> None:
        run = self.run
        transitions.require(transitions.RUN_TRANSITIONS, run.status, status)
        if RunStatus.RUNNING in (run.status, status):
            run.epoch += 1
        run.status, run.wake_at = status, wake_at
        if status != RunStatus.RUNNING:
            run.driver = ""
        if status in (RunStatus.WAITING, RunStatus.SLEEPING):
            run.crashes = 0
        if status in FINAL:
            run.finished_at, run.request = timezone.now(), ""
            spans.run_ended(run)
        self.emit(events.RunStatusChanged(status=status, reason=reason, summary=summary))
        logger.info("The run is %s", status, extra={"run": run.pk})

    def set_task(self, task: Task, status: TaskStatus) -> None:
        task.status = status
        statements.save(task)
        self.emit(events.TaskStatusChanged(task=task.key, status=status))

    def set_call(
        self,
        call: Call,
        status: CallStatus,
        *,
        output: str | None = None,
        changed: Sequence[str] = (),
    ) -> None:
        """Set a call's status and save the call.

        If it has just got a result, pass its `output` and the paths that it `changed`.
        """
        transitions.require(transitions.CALL_TRANSITIONS, call.status, status)
        is_news = call.status != status or not call.seq
        call.status = status
        if status not in OPEN_CALL:
            call.finished_at = timezone.now()
        # A control gets no event, because its effects have events of their own.
        if is_news and call.kind != CallKind.CONTROL:
            if call.finished_at:
                spans.call_ended(self.run, call)
            seq = self.emit(_event_for(call, output, changed))
            call.seq = call.seq or seq
        statements.save(call)

    def set_reported(self, call: Call, ok: bool | None, output: str) -> None:
        """Save an outside agent's report on an allowed call. `ok` is None if it is unknown."""
        status = {True: CallStatus.SUCCEEDED, False: CallStatus.FAILED, None: CallStatus.IN_DOUBT}
        transitions.require(transitions.REPORT_TRANSITIONS, call.status, status[ok])
        call.status = status[ok]
        call.save(update_fields=["status"])
        digest = chain.sha256(output)
        self.emit(events.CallReported(call=call.pk, tool=call.tool, ok=ok, output_sha256=digest))

    def flush(self) -> None:
        """Write the run's changed columns and new events, and send wake-ups after the commit."""
        run = self.run
        now = self._snapshot()
        changed = {name: value for name, value in now.items() if value != self._stored[name]}
        statements.update(run, list(changed))
        for event in self._events:
            statements.insert(event)
        if self._events:
            for watched in {run.pk, run.parent_id, run.root_id} - {None}:
                transaction.on_commit(partial(wakeups.send, Audience.WATCHERS, str(watched)))
        # A run that ends lets the next one in its conversation start.
        if changed.get("request") or changed.get("status") in (RunStatus.QUEUED, *FINAL):
            transaction.on_commit(partial(wakeups.send, Audience.DRIVERS))
        self._events = []
        self._stored = now

    def _snapshot(self) -> dict[str, Any]:
        values = vars(self.run)
        copies = {name: copy(values[name]) for name in _CHANGED_IN_PLACE}
        return {name: values[name] for name in _COLUMNS} | copies


def _event_for(call: Call, output: str | None, changed: Sequence[str]) -> events.CallStatusChanged:
    event = events.CallStatusChanged(
        call=call.pk, tool=call.tool, status=call.status, risk=call.risk
    )
    if not call.seq:
        task = call.task.key if call.task else None
        is_hosted = call.kind in (CallKind.REPORTED, CallKind.PERMISSION, CallKind.OBSERVED)
        kind = call.kind if is_hosted else None
        event = events.CallIntroduced(**vars(event), args=call.args, task=task, kind=kind)
    if call.verdict and call.status not in (CallStatus.PROPOSED, CallStatus.RUNNING):
        event.verdict, event.by, event.why = call.verdict, call.decided_by, call.why
    if output is not None:
        event.output_sha256 = chain.sha256(output)
        event.change_set = call.change_set if call.applied_at else None
        event.paths = events.first_paths(changed)
        event.hosts = call.hosts
    return event


@contextmanager
def _locked(
    run_id: str, root_id: str | None, workspace_id: str, *, with_workspace: bool
) -> Iterator[None]:
    """Take the locks that come before the run's own row, in the order of `runs.locks`.

    A promotion's watcher always needs the workspace's lock, because it also changes the run that it
    watches, other watchers and rules.
    """
    with (
        locks.workspace(workspace_id) if with_workspace else nullcontext(),
        locks.family(root_id or run_id, workspace_id),
    ):
        if root_id:
            _ROOT.rows(root_id)
        yield
