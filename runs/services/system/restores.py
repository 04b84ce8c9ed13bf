"""Adjusting the rows of a restored backup to the installation that they are now in."""

from pathlib import Path

from django.utils import timezone

from runs.audit import ledger
from runs.data import storage
from runs.engine import triggers
from runs.engine.drafts import processes
from runs.engine.state.journal import Journal
from runs.models import (
    ACTIVE,
    AT_WORK,
    HELIX,
    Approval,
    ProcessStatus,
    Run,
    RunStatus,
    Trigger,
    Workspace,
)
from runs.models.process import LOST_IN_A_RESTORE
from runs.shapes import events
from tools.core.text import count

_RESTORED = (
    "This run was restored from a backup, and may have gone further after that was made. "
    "Look at what has already happened before you let it go on."
)


def settle(old_home: Path, made_at: str) -> list[str]:
    """Adjust the restored rows, and return notes for the admin.

    No run continues by itself, because it could repeat an effect from after the backup.
    """
    for workspace in Workspace.objects.all():
        if workspace.root.is_relative_to(old_home):
            workspace.path = str(storage.home() / workspace.root.relative_to(old_home))
            workspace.save(update_fields=["path"])
    for trigger in Trigger.objects.filter(next_at__lte=(now := timezone.now())):
        trigger.next_at = triggers.next_time(trigger, now)
        trigger.save(update_fields=["next_at"])
    for key in list(processes.running().values_list("pk", flat=True)):
        processes.end(key, ProcessStatus.LOST, reason=LOST_IN_A_RESTORE)
    unfinished = dict(Run.objects.filter(status__in=ACTIVE).values_list("pk", "status"))
    for run_id in unfinished:
        _hold(run_id)
    ledger.record(HELIX, "restored", backup_made_at=made_at)
    paused = sum(status in AT_WORK for status in unfinished.values())
    note = (
        f"{count(len(unfinished), 'unfinished run')} may have gone further after the backup, and "
        f"each says so. Paused {count(paused, 'run')}; the rest wait for a person."
    )
    return [note] if unfinished else []


def caution_for(card: Approval) -> str:
    return _RESTORED if card.closed_at is None and card.run.restored else ""


def _hold(run_id: str) -> None:
    with Journal.open(run_id) as journal:
        run = journal.run
        run.restored, run.warnings = True, [*run.warnings, _RESTORED]
        journal.emit(events.Warned(text=_RESTORED))
        if run.status in AT_WORK:
            journal.set_status(RunStatus.PAUSED)
