"""What has changed in a draft without a change set, as all that a hosted agent does has.

It is the difference between the draft's history and its files. So it needs no note of an earlier
look, and a crash at any moment loses nothing.
"""

import shutil
import stat
from contextlib import suppress

from tools.changes.model import Change, ChangeSet, PathRole, same
from tools.core.tree import remove, walk
from tools.drafts.changes import folder_that_keeps
from tools.drafts.folder import DraftFolder
from tools.drafts.opened import OpenDraft
from tools.workspace.ignored import ignored_folders
from tools.workspace.names import is_cache

_LARGEST_KEPT = 20_000_000


def keep_originals(draft: OpenDraft) -> None:
    """Copy the project's files that are still as they began, unless that is done.

    Nothing else would tell what such a file held, once both the draft and the folder change it.
    """
    folder = draft.folder
    if folder.originals.exists():
        return
    partial = folder.originals.with_suffix(".partial")
    remove(partial)
    partial.mkdir()
    then = folder.stamps_at_start()
    for name, entry in walk(folder.tree, prune=ignored_folders(folder.tree)):
        draft.context.checkpoint()
        with suppress(FileNotFoundError, PermissionError):
            status = entry.stat(follow_symlinks=False)
            is_as_it_began = then.get(name) == (status.st_mode, status.st_size, status.st_mtime_ns)
            if is_as_it_began and stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_KEPT:
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(entry, partial / name, follow_symlinks=False)
    partial.rename(folder.originals)


def unrecorded_changes(draft: OpenDraft, *, with_packages: bool) -> ChangeSet:
    """`with_packages` also looks through the installed packages, which takes longer."""
    history = draft.history.net(draft.context.blobs)
    known = {change.path: change for change in history.changes}
    since_the_start = {change.path: change for change in draft.changes.files.changes}
    changes = []
    for name, change in since_the_start.items():
        before = known[name].after if name in known else change.before
        changes.append(Change(name, before, change.after, change.role))
    for name, change in known.items():
        is_compared = change.role.listed and change.role is not PathRole.HOOK
        if (
            is_compared
            and name not in since_the_start
            and not folder_that_keeps(name, draft.folder)
        ):
            changes.append(
                Change(name, change.after, change.before, change.role)
            )  # it was put back
    real = sorted((c for c in changes if not same(c.before, c.after)), key=lambda c: c.path)
    folders = _changed_packages(draft.folder) if with_packages else []
    untold = (name for name in folders if name not in draft.changes.dependency_folders)
    return ChangeSet(tuple(real), tuple(f"Packages changed in {name}/" for name in untold))


def _changed_packages(folder: DraftFolder) -> list[str]:
    since = folder.originals.stat().st_ctime_ns
    return [
        name
        for name, entry in walk(folder.tree, prune=folder.stays_in_the_draft)
        if entry.is_dir(follow_symlinks=False) and folder.stays_in_the_draft(name)
        if entry.name not in (".git", "__pycache__") and _has_a_new_file(folder, name, since)
    ]


def _has_a_new_file(folder: DraftFolder, start: str, since_ns: int) -> bool:
    for name, entry in walk(folder.tree, start, prune=is_cache):
        with suppress(OSError):
            is_a_file = not entry.is_dir(follow_symlinks=False) and not is_cache(name)
            if is_a_file and entry.stat(follow_symlinks=False).st_ctime_ns > since_ns:
                return True
    return False
