"""Making restored rows fit the installation that they are now in."""

from pathlib import Path

from runs import storage
from runs.audit import ledger
from runs.engine.journal import Journal
from runs.models import AT_WORK, HELIX, Run, RunStatus, Workspace
from tools.text import count

_WHY = "It was restored from a backup, and may have gone further since. Look before you resume it."


def after_a_restore(old_home: Path, made_at: str) -> list[str]:
    """Gives what the admin has to know. No run goes on by itself: it could repeat an effect."""
    for workspace in Workspace.objects.all():
        if workspace.root.is_relative_to(old_home):
            workspace.path = str(storage.home() / workspace.root.relative_to(old_home))
            workspace.save(update_fields=["path"])
    unfinished = list(Run.objects.filter(status__in=AT_WORK).values_list("pk", flat=True))
    for run_id in unfinished:
        with Journal.open(run_id) as journal:
            journal.set_status(RunStatus.PAUSED, reason=_WHY)
    ledger.record(HELIX, "restored", backup_made_at=made_at)
    paused = f"Paused {count(len(unfinished), 'run')} that may have gone further after the backup."
    return [paused] * bool(unfinished)
