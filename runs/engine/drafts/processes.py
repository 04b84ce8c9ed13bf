"""The rows of background processes: their events, their ends, and telling the planner."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from runs.data import storage
from runs.engine.state.journal import Journal
from runs.keeper import liveness
from runs.models import Call, Process, ProcessStatus, Run, statements
from runs.shapes import events
from tools.core.tree import remove

_RUNNING = statements.Query(lambda: running().values_list("pk", "keeper", "machine", "expires_at"))
_RUNNING_IN = statements.Query(lambda draft: running().filter(draft=draft).values_list("pk"))
_UNTOLD = statements.Query(
    lambda draft: (
        Process.objects.filter(draft=draft, is_told=False)
        .exclude(status=ProcessStatus.RUNNING)
        .values_list("pk")
    )
)


def running() -> QuerySet[Process]:
    return Process.objects.filter(status=ProcessStatus.RUNNING)


def any_running_in(draft_id: str) -> bool:
    return bool(_RUNNING_IN.rows(draft_id))


def add(process: Process) -> None:
    with Journal.open(process.call.run_id) as journal:
        process.save(force_insert=True)
        journal.emit(_event_for(process))


def update(key: str, **values: Any) -> None:
    """Change a running process's row. One that has ended stays as it is."""
    with Journal.open(_run_of(key)) as journal:
        _update(journal, key, **values)


def end(key: str, status: ProcessStatus, **values: Any) -> None:
    update(key, status=status, ended_at=timezone.now(), ports=[], **values)


def give_up(journal: Journal, key: str) -> None:
    """Mark a process of the journal's run as lost, unless it is known to have ended."""
    _update(journal, key, status=ProcessStatus.LOST, ended_at=timezone.now(), ports=[])


def ask_to_stop(processes: QuerySet[Process], reason: str) -> None:
    """Their keeper sees this at its next look, and stops them."""
    processes.filter(status=ProcessStatus.RUNNING, reason="").update(reason=reason)


def mark_the_lost() -> None:
    """A process dies with its keeper."""
    for key, keeper, machine, expires_at in _RUNNING.rows():
        if liveness.is_lost(keeper, machine, expires_at):
            end(key, ProcessStatus.LOST, output=storage.read_live(key)[1])
            remove(storage.scratch_folder(key))


def untold(run: Run) -> Sequence[Process]:
    """Return the processes of the run's draft that have ended, unknown to its planner."""
    keys = [key for (key,) in _UNTOLD.rows(run.draft_id)] if run.draft_id else []
    return list(Process.objects.filter(pk__in=keys)) if keys else []


def note_as_told(processes: Sequence[Process]) -> None:
    if processes:
        Process.objects.filter(pk__in=[each.pk for each in processes]).update(is_told=True)


def _update(journal: Journal, key: str, **values: Any) -> None:
    if running().filter(pk=key).update(**values):
        journal.emit(_event_for(Process.objects.get(pk=key)))


def _run_of(key: str) -> str:
    return Call.objects.values_list("run", flat=True).get(pk=key)


def _event_for(process: Process) -> events.ProcessChanged:
    return events.ProcessChanged(
        call=process.pk,
        name=process.name,
        status=process.status,
        summary=process.summary,
        hosts=process.hosts or None,
    )
