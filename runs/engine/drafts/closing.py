"""Ending a draft. Its row is closed in a transaction, and its copy is removed afterwards."""

import logging
import os
from functools import lru_cache

from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils import timezone

from runs import locks
from runs.data import storage
from runs.engine.drafts import processes
from runs.engine.drafts.copies import Copy, draft_of
from runs.engine.drafts.history import given_now
from runs.engine.state.journal import Journal
from runs.models import (
    ACTIVE,
    CallKind,
    CallStatus,
    Draft,
    DraftStatus,
    Run,
    drafts_folder,
    folder_of_draft,
)
from runs.shapes import events
from tools.changes.apply import lock_file_of, workspace_lock
from tools.changes.model import ChangeSet
from tools.core.tree import remove
from tools.drafts.changes import Applied
from tools.workspace.paths import Origin, WorkspacePaths

logger = logging.getLogger(__name__)


def close(draft: Draft, status: DraftStatus) -> None:
    draft.status, draft.closed_at = status, timezone.now()
    if status != DraftStatus.BRANCHED:
        draft.branch = ""
    draft.save(update_fields=["status", "closed_at", "branch"])


def close_with_its_run(journal: Journal, status: DraftStatus) -> None:
    """Close the run's draft, unless a merge has already decided how it ends."""
    close_if_merged(journal)
    if (draft := draft_of(journal.run)).is_open:
        _close_and_tell(journal, draft, status)


def close_if_merged(journal: Journal) -> None:
    """Call this as a run ends. What a merge of only some files left begins the next draft."""
    run = journal.run
    merge = run.calls.filter(kind=CallKind.MERGE, status=CallStatus.SUCCEEDED).first()
    if merge and (draft := draft_of(run)).is_open:
        applied = DraftStatus.BRANCHED if draft.branch else DraftStatus.MERGED
        _close_and_tell(journal, draft, DraftStatus.PUSHED if merge.pushes else applied)
        if draft.remainder:
            given = [given_now(Applied(draft.remainder))]
            Draft.objects.create(conversation_id=run.conversation_id, given=given, **draft.start)


def has_processes(draft_id: str | None) -> bool:
    return processes.running().filter(draft=draft_id).exists()


def is_unchanged(copy: Copy) -> bool:
    if not copy.folder.is_ready:
        return not copy.history.applied
    opened = copy.open(copy.of_draft)
    if copy.carried and opened.has_nothing_but(ChangeSet.load(opened.context.blobs, copy.carried)):
        return True
    return not opened.differs_from_its_start


def tidy() -> None:
    """Close the idle drafts that have no changes, and remove the copies of all closed drafts."""
    for draft_id, version in list(_idle().values_list("pk", "version")):  # type: ignore[misc]
        if not _has_changes(draft_id, version):
            _close_as_unchanged(draft_id, version)
    names = os.listdir(drafts_folder()) if drafts_folder().is_dir() else []
    in_use = Draft.objects.filter(status=DraftStatus.OPEN).values_list("pk", flat=True)
    for draft_id in set(names) - set(in_use):
        remove_copy(draft_id)


def remove_copy(draft_id: str) -> None:
    """Remove a folder that no open draft has. A fork holds the lock until it has saved its row."""
    folder = folder_of_draft(draft_id)
    paths = WorkspacePaths(folder.tree, storage.home(), origin=Origin(folder.tree, folder.path))
    with workspace_lock(paths):
        is_open = Draft.objects.filter(pk=draft_id, status=DraftStatus.OPEN).exists()
        if not is_open and not has_processes(draft_id):  # their keeper is about to stop them
            remove(folder.path)
            lock_file_of(paths).unlink(missing_ok=True)


def _close_and_tell(journal: Journal, draft: Draft, status: DraftStatus) -> None:
    close(draft, status)
    url = draft.pushed_to.url if draft.pushed_to else None
    journal.emit(
        events.DraftClosed(
            draft=draft.pk, status=status, branch=draft.branch or None, pull_request=url
        )
    )


def _idle() -> QuerySet[Draft]:
    """The open drafts that a run has left. A fork that has had no run yet is waiting for one.

    Whatever changes a draft adds an event to one of its runs, and so gives it a new `version`.
    """
    at_work = Run.objects.filter(conversation=OuterRef("conversation"), status__in=ACTIVE)
    in_use = processes.running().filter(draft=OuterRef("pk"))
    drafts = Draft.objects.filter(~Exists(at_work), ~Exists(in_use), status=DraftStatus.OPEN)
    return drafts.annotate(version=Sum("runs__seq")).filter(version__isnull=False)


@lru_cache(maxsize=4096)
def _has_changes(draft_id: str, _version: int) -> bool:
    draft = Draft.objects.get(pk=draft_id)
    try:
        return not is_unchanged(Copy.of(draft, draft.conversation.workspace))
    except Exception:  # one damaged draft must not stop the tidying of all others
        logger.exception("The draft %s cannot be read, so it stays open", draft_id)
        return True


def _close_as_unchanged(draft_id: str, version: int) -> None:
    draft = Draft.objects.get(pk=draft_id)
    with locks.workspace(draft.conversation.workspace_id):  # which a new run has to take
        if _idle().filter(pk=draft_id, version=version).exists():  # type: ignore[misc]
            close(draft, DraftStatus.UNCHANGED)
