"""What has changed in a draft without a change set, as all that a hosted agent does has.

It is the difference between the draft's history and its files. So it needs no note of an earlier
look, and a crash at any moment loses nothing.
"""

import os
import stat
from contextlib import suppress
from functools import cache
from pathlib import Path

from tools.changes.capture.git_originals import LARGEST_KEPT
from tools.changes.capture.mirror import Mirror
from tools.changes.capture.scans import Tree, path_in
from tools.changes.model import Change, ChangeSet, PathRole, same
from tools.core.tree import is_bulk, remove, walk
from tools.drafts.changes import folder_that_keeps
from tools.drafts.folder import DraftFolder
from tools.drafts.opened import OpenDraft
from tools.workspace.ignored import ignored_folders
from tools.workspace.names import is_cache


def keep_originals(draft: OpenDraft) -> None:
    """Keep the project's files that are still as they began, unless that is done.

    Nothing else would tell what such a file held, once both the draft and the folder change it.
    Only those that git does not have are copied.
    """
    folder, context = draft.folder, draft.context
    if folder.originals.exists():
        return
    then = folder.stamps_at_start()
    as_they_began = {
        path: numbers
        for inner, entries in Tree.scan(folder.tree, prune=is_bulk).folders.items()
        for name, numbers in entries.items()
        if then.get(path := path_in(inner, name)) == numbers[:3]
        if stat.S_ISREG(numbers[0]) and numbers[1] <= LARGEST_KEPT
    }
    in_git = folder.originals_in_git.keep(Tree.of(as_they_began), context)
    is_ignored = cache(ignored_folders(folder.tree))
    rest = {
        name: numbers
        for name, numbers in as_they_began.items()
        if name not in in_git and not ("/" in name and is_ignored(os.path.dirname(name)))
    }
    partial = folder.originals.with_suffix(".partial")
    remove(partial)
    Mirror(folder.tree, partial).refresh(Tree.of(rest), context.checkpoint)
    partial.rename(folder.originals)


def make_readable(folder: DraftFolder) -> None:
    """Give the owner back the right to read. Else a closed folder's files would look deleted."""
    _let_the_owner_read(folder.tree, folder)
    for _, entry in walk(folder.tree, prune=folder.stays_in_the_draft):
        with suppress(FileNotFoundError, NotADirectoryError):
            if _missing_rights(entry.stat(follow_symlinks=False).st_mode):
                _let_the_owner_read(Path(entry.path), folder)


def _missing_rights(mode: int) -> int:
    needed = {stat.S_IFREG: stat.S_IRUSR, stat.S_IFDIR: stat.S_IRUSR | stat.S_IXUSR}
    return needed.get(stat.S_IFMT(mode), 0) & ~mode


def _let_the_owner_read(path: Path, folder: DraftFolder) -> None:
    """The path is held open, as a part of it could become a link to a file of the host."""
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        opened, mode = Path(f"/proc/self/fd/{descriptor}"), os.fstat(descriptor).st_mode
        if _missing_rights(mode) and opened.readlink().is_relative_to(folder.tree.resolve()):
            opened.chmod(stat.S_IMODE(mode) | _missing_rights(mode))
    finally:
        os.close(descriptor)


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
            put_back = Change(name, change.after, change.before, change.role)
            changes.append(put_back)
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
