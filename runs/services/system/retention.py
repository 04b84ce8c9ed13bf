"""Removing old outputs and file contents. Events stay, with the hashes of what is gone."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from django.db.models import Q, QuerySet
from django.utils import timezone

from runs.audit import ledger
from runs.data import storage
from runs.engine.drafts.history import given_to
from runs.engine.state.journal import Journal
from runs.errors import Conflict
from runs.models import (
    Approval,
    Attachment,
    Call,
    Draft,
    DraftStatus,
    Event,
    HookDelivery,
    Message,
    Observation,
    Process,
    Run,
)
from runs.shapes import events
from tools.changes.model import ChangeSet
from tools.core.tree import remove
from tools.workspace.paths import WorkspacePaths

_REMOVED = "[Its output was removed by retention.]"
_IN_USE_FOR = timedelta(hours=1)  # a blob is stored before any row names it
_UNSENT_FOR = timedelta(days=7)  # an upload is kept for this long, even if nothing has it


@dataclass(frozen=True)
class Pruned:
    runs: int
    files: int
    size: int


def prune(*, before: datetime, dry_run: bool = False) -> Pruned:
    """Prune the runs that ended before `before`. This is safe while Helix is running."""
    # With the wrong database, the files of all other runs would look unused.
    if not ledger.fits_its_folder():
        raise Conflict(
            "This database is not the one that the data folder belongs to, or has lost events. "
            "Check HELIX_DATABASE_URL, and run `helix audit verify`."
        )
    old = Run.objects.filter(Q(root=None) | Q(root__finished_at__lt=before), finished_at__lt=before)
    open_drafts = Draft.objects.filter(status=DraftStatus.OPEN)
    old = old.exclude(draft__in=open_drafts)  # a draft's start is known from its calls
    due = list(old.filter(pruned_at=None).values_list("pk", flat=True))
    for run_id in [] if dry_run else due:
        _empty(run_id)
    remaining = Run.objects.filter(pruned_at=None).exclude(pk__in=old)
    kept = {*_blobs_of(remaining), *_attached_blobs(remaining)}
    kept.update(_blobs_of_drafts(Draft.objects.exclude(closed_at__lt=before)))
    unused_since = (timezone.now() - _IN_USE_FOR).timestamp()
    sizes = [
        size
        for path in storage.blobs().folder.glob("??/*")
        if path.name not in kept and (size := _remove(path, unused_since, dry_run)) is not None
    ]
    if not dry_run:
        HookDelivery.objects.filter(created_at__lt=before).delete()
        _remove_caches(before)
        _forget_attachments_that_are_gone()
    return Pruned(len(due), len(sizes), sum(sizes))


def _attached_blobs(runs: QuerySet[Run]) -> Iterator[str]:
    """Yield what these runs were given or shown, and the uploads that may yet be sent."""
    yield from (file["content"] for file in _files_of(runs))
    sent = {file["id"] for file in _files_of(Run.objects.exclude(pk__in=runs))}
    recent = Attachment.objects.filter(created_at__gt=timezone.now() - _UNSENT_FOR)
    yield from (row.file["content"] for row in recent.iterator() if row.pk not in sent)


def _files_of(runs: QuerySet[Run]) -> Iterator[dict[str, str]]:
    said = Message.objects.filter(run__in=runs)
    for rows in (runs, said, Observation.objects.filter(call__run__in=runs)):
        for files in rows.exclude(attachments=[]).values_list("attachments", flat=True):
            yield from files


def _forget_attachments_that_are_gone() -> None:
    blobs = storage.blobs()
    for pk, file in list(Attachment.objects.values_list("pk", "file")):
        if not blobs.path(file["content"]).exists():
            # One that was uploaded again just now has a new time.
            stale = timezone.now() - _IN_USE_FOR
            Attachment.objects.filter(pk=pk, created_at__lt=stale).delete()


def _remove_caches(before: datetime) -> None:
    """Remove the caches of workspaces in which no run has been active since `before`."""
    recent = Run.objects.exclude(finished_at__lt=before).values_list("workspace__path", flat=True)
    in_use = {WorkspacePaths(Path(path), storage.home()).cache for path in recent.distinct()}
    for folder in set(storage.home().glob("caches/*")) - in_use:
        remove(folder)


def _empty(run_id: str) -> None:
    with Journal.open(run_id) as journal:
        Observation.objects.filter(call__run=run_id).update(output="", remark=_REMOVED)
        Process.objects.filter(call__run=run_id).exclude(output="").update(output=_REMOVED)
        journal.run.turns.update(prompt="", reasoning="", transcript="", compaction=None)
        journal.run.recon, journal.run.pruned_at = "", timezone.now()
        journal.emit(events.RunPruned())


def _blobs_of(runs: QuerySet[Run]) -> Iterator[str]:
    named = (
        model.objects.filter(run__in=runs).exclude(preview="").values_list("change_set", "preview")
        for model in (Call, Approval)
    )
    for change_set, preview in set(chain(*named)):
        yield preview
        yield from _blobs_in(change_set)
    of_drafts = Approval.objects.filter(run__in=runs, detail__has_any_keys=["draft", "review"])
    for card in of_drafts.iterator():
        for stored in card.call_detail.stored_changes:
            yield stored.preview
            yield from _blobs_in(stored.change_set)
    for event in Event.objects.filter(run__in=runs, type=events.UndoStarted.type):
        yield event.data["preview"]


def _blobs_of_drafts(drafts: QuerySet[Draft]) -> Iterator[str]:
    for draft in drafts.iterator():
        for given in given_to(draft):
            yield from _blobs_in(given.change_set)
        yield from _blobs_in(draft.remainder)


def _blobs_in(change_set: str) -> Iterator[str]:
    """Yield the hash of a change set, and those of the contents that it names."""
    if not change_set:
        return
    yield change_set
    with suppress(FileNotFoundError):
        yield from ChangeSet.load(storage.blobs(), change_set).contents()


def _remove(path: Path, unused_since: float, dry_run: bool) -> int | None:
    """Remove a blob that was not stored recently, and return its size.

    A run may store the same blob at any moment, which renews its time. So move the blob aside and
    check the time again. After the move, a run writes a new file instead.
    """
    status = path.stat()
    if status.st_mtime > unused_since:
        return None
    if not dry_run:
        aside = path.rename(path.with_suffix(".going"))
        if aside.stat().st_mtime > unused_since:
            os.replace(aside, path)
            return None
        aside.unlink()
    return status.st_size
