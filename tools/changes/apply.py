"""Applying a change set: all of it or none, and exactly once across a crash.

The change set is its own journal. Each path is replaced atomically, so after a crash it holds
either its "before" or its "after", and applying again finishes the rest.
"""

import fcntl
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from tools.changes import databases
from tools.changes.model import (
    Change,
    ChangeSet,
    Entry,
    Kind,
    PathRole,
    holds,
    is_folder,
    look,
    place_of,
)
from tools.changes.writing import clear_drafts, is_draft, is_real_folder, perform
from tools.core.blobs import Blobs
from tools.core.errors import Stale, ToolError
from tools.core.text import some
from tools.git.names import GIT_OBJECT
from tools.workspace.names import is_cache
from tools.workspace.paths import WorkspacePaths


@contextmanager
def workspace_lock(workspace_paths: WorkspacePaths) -> Iterator[None]:
    """The lock that every apply and undo holds. The kernel frees it if its holder dies.

    It covers the workspace's repository, which other workspaces may share. Nobody shares a draft's.
    """
    files = [lock_file_of(workspace_paths)]
    files[0].parent.mkdir(parents=True, exist_ok=True)
    if not workspace_paths.origin and (repository := workspace_paths.repository):
        key = hashlib.sha256(bytes(repository.common_dir)).hexdigest()[:32]
        files.append(files[0].with_name(f"git-{key}"))
    with ExitStack() as held:
        for file in files:
            fcntl.flock(held.enter_context(file.open("w")), fcntl.LOCK_EX)
        yield


def lock_file_of(workspace_paths: WorkspacePaths) -> Path:
    return workspace_paths.helix_home / "locks" / workspace_paths.key


def apply(changes: ChangeSet, root: Path, blobs: Blobs, *, resuming: bool = False) -> None:
    """Apply a change set. If this raises Stale or ToolError, nothing was changed.

    Stale means that the workspace has changed since the change set was made. `resuming` says that
    an earlier attempt may have got part of the way.
    """
    work = [change for change in changes.changes if change.role is not PathRole.CACHE]
    if resuming:
        clear_drafts(work, root)
    if moved := conflicts(work, root, resuming=resuming):
        raise Stale(moved)
    if in_use := databases.open_elsewhere(work, root):
        raise ToolError(
            f"Nothing was applied: another program has the database {some(in_use)} open, and "
            "replacing it would lose data. Close that program and try again."
        )
    try:
        perform(work, root, blobs)
    except OSError as error:
        undone = [Change(c.path, c.after, c.before, c.role) for c in work]
        perform([c for c in undone if c.after is None or c.after.restorable], root, blobs)
        raise ToolError(f"Nothing was applied: {error.strerror}: {error.filename}") from error
    _remove_caches(changes, root)


def overwrite(entries: Mapping[str, Entry | None], root: Path, blobs: Blobs) -> None:
    """Make paths hold these entries, whatever they hold now. This is only for filling a draft."""
    wanted = {name: entry for name, entry in entries.items() if entry is None or entry.restorable}
    for name in [name for name, entry in wanted.items() if entry]:
        for parent in map(str, Path(name).parents[:-1]):
            if not is_folder(wanted.get(parent, look(root / parent))):
                wanted[parent] = Entry(Kind.FOLDER, 0o755)
    perform([Change(name, look(root / name), wanted[name]) for name in sorted(wanted)], root, blobs)


def _remove_caches(changes: ChangeSet, root: Path) -> None:
    """Nobody is shown a cache's contents, so none is ever written into the workspace."""
    for change in reversed(changes.changes):
        if change.role is not PathRole.CACHE or change.after:
            continue
        path = root / change.path
        if is_real_folder(str(path.parent)):
            with suppress(OSError):  # a cache is never worth a failure
                if is_folder(change.before):
                    path.rmdir()
                else:
                    path.unlink()


def conflicts(changes: Sequence[Change], root: Path, *, resuming: bool = False) -> list[str]:
    """The paths that are not as the change set expects them."""
    by_name = {change.path: change for change in changes}
    moved = databases.unforeseen_logs(changes, root)
    is_reachable = cache(is_real_folder)
    for change in changes:
        path = place_of(change.path, root)
        if not is_reachable(os.path.dirname(path)):
            # Fine if the change set itself makes, or has already removed, the folder.
            parent = by_name.get(os.path.dirname(change.path))
            if not parent or (change.before is not None and not resuming):
                moved.append(change.path)
        elif not _expected(change, path, resuming):
            moved.append(change.path)
        elif is_folder(change.before) and not is_folder(change.after) and is_folder(look(path)):
            inside = (f"{change.path}/{name}" for name in os.listdir(path))
            moved += [n for n in inside if n not in by_name and not _disposable(n)]
    return sorted(set(moved))


def _expected(change: Change, path: str, resuming: bool) -> bool:
    before, after = change.before, change.after
    if holds(path, before):
        return True
    if before is None and (is_folder(after) or GIT_OBJECT.search(change.path)):
        return holds(path, after)  # someone else made the same thing, which is harmless
    # Where a folder and a file trade places, there is a moment with neither.
    between = is_folder(before) != is_folder(after) and holds(path, None)
    return resuming and (between or holds(path, after))


def _disposable(name: str) -> bool:
    return is_cache(name) or is_draft(os.path.basename(name))
