"""Applying a change set: all of it or none, and exactly once across a crash.

The change set is its own journal. Each path is replaced atomically, so after a crash it holds
either its "before" or its "after", and applying again finishes the rest.
"""

import fcntl
import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tools.changes import databases
from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, is_folder, look
from tools.core.blobs import Blobs, sync_folder
from tools.core.errors import Stale, ToolError
from tools.core.text import some
from tools.core.tree import remove
from tools.git.names import GIT_OBJECT
from tools.workspace.names import is_cache
from tools.workspace.paths import WorkspacePaths

_DRAFT = ".helix-draft"
_SECOND_NS = 1_000_000_000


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
    if moved := conflicts(work, root, resuming=resuming):
        raise Stale(moved)
    if in_use := databases.open_elsewhere(work, root):
        raise ToolError(
            f"Nothing was applied: another program has the database {some(in_use)} open, and "
            "replacing it would lose data. Close that program and try again."
        )
    try:
        _perform(work, root, blobs)
    except OSError as error:
        undone = [Change(c.path, c.after, c.before, c.role) for c in work]
        _perform([c for c in undone if c.after is None or c.after.restorable], root, blobs)
        raise ToolError(f"Nothing was applied: {error.strerror}: {error.filename}") from error
    _remove_caches(changes, root)


def overwrite(entries: Mapping[str, Entry | None], root: Path, blobs: Blobs) -> None:
    """Make paths hold these entries, whatever they hold now. This is only for filling a draft."""
    wanted = {name: entry for name, entry in entries.items() if entry is None or entry.restorable}
    for name in [name for name, entry in wanted.items() if entry]:
        for parent in map(str, Path(name).parents[:-1]):
            if not is_folder(wanted.get(parent, look(root / parent))):
                wanted[parent] = Entry(Kind.FOLDER, 0o755)
    _perform(
        [Change(name, look(root / name), wanted[name]) for name in sorted(wanted)], root, blobs
    )


def _remove_caches(changes: ChangeSet, root: Path) -> None:
    """Nobody is shown a cache's contents, so none is ever written into the workspace."""
    for change in reversed(changes.changes):
        path = root / change.path
        if change.role is PathRole.CACHE and change.after is None and _reachable(path):
            with suppress(OSError):  # a cache is never worth a failure
                if is_folder(change.before):
                    path.rmdir()
                else:
                    path.unlink()


def conflicts(changes: Sequence[Change], root: Path, *, resuming: bool = False) -> list[str]:
    """The paths that are not as the change set expects them."""
    by_name = {change.path: change for change in changes}
    moved = databases.unforeseen_logs(changes, root)
    for change in changes:
        path = root / change.path
        if not _reachable(path):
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


def _expected(change: Change, path: Path, resuming: bool) -> bool:
    before, after = change.before, change.after
    if _holds(path, before):
        return True
    if before is None and (is_folder(after) or GIT_OBJECT.search(change.path)):
        return _holds(path, after)  # someone else made the same thing, which is harmless
    # Where a folder and a file trade places, there is a moment with neither.
    between = is_folder(before) != is_folder(after) and _holds(path, None)
    return resuming and (between or _holds(path, after))


def _holds(path: Path, entry: Entry | None) -> bool:
    return entry.is_at(path) if entry else look(path) is None


def _reachable(path: Path) -> bool:
    """Whether the path's folder exists, and is not reached through a link put there since."""
    return os.path.realpath(path.parent) == str(path.parent) and path.parent.is_dir()


def _disposable(name: str) -> bool:
    return is_cache(name) or os.path.basename(name) == _DRAFT


def _in_order(changes: Sequence[Change]) -> list[Change]:
    """Additions before removals, so that a moved file is always somewhere.

    Only a folder that has to make way for a file is emptied first.
    """
    in_the_way = tuple(
        c.path + "/" for c in changes if is_folder(c.before) and c.after and not is_folder(c.after)
    )
    removals = [change for change in reversed(changes) if change.after is None]
    return [
        *(change for change in removals if change.path.startswith(in_the_way)),
        *(change for change in changes if change.after is not None),
        *(change for change in removals if not change.path.startswith(in_the_way)),
    ]


def _perform(changes: Sequence[Change], root: Path, blobs: Blobs) -> None:
    for change in _in_order(changes):
        path = root / change.path
        if _reachable(path) and not _holds(path, change.after):
            with _writable(path.parent):
                _put(change, root, blobs)
    # Set the folders' modes last, and deepest first, because a mode may forbid writing.
    for change in reversed(changes):
        if change.after and is_folder(change.after):
            os.chmod(root / change.path, change.after.mode | _inherited(root / change.path))
    for folder in {(root / change.path).parent for change in changes}:
        with suppress(OSError):
            sync_folder(folder)


def _inherited(folder: Path) -> int:
    return folder.stat().st_mode & stat.S_ISGID


@contextmanager
def _writable(folder: Path) -> Iterator[None]:
    mode = stat.S_IMODE(folder.stat().st_mode)
    if mode & stat.S_IWUSR:
        yield
        return
    folder.chmod(mode | stat.S_IRWXU)
    try:
        yield
    finally:
        folder.chmod(mode)


def _put(change: Change, root: Path, blobs: Blobs) -> None:
    path = root / change.path
    after = change.after
    now = look(path)
    owner = os.lstat(path if now else path.parent)
    if now and (after is None or is_folder(now) != is_folder(after)):
        remove(path)
    if after is None:
        return
    if after.kind is Kind.FOLDER:
        path.mkdir(exist_ok=True)
        _hand_to(owner, path)
        return
    # Under the lock one draft name is enough, and the next attempt clears what a crash left.
    draft = path.with_name(_DRAFT)
    draft.unlink(missing_ok=True)
    try:
        if after.kind is Kind.LINK:
            draft.symlink_to(after.content)
        else:
            _write(draft, after, blobs, _time_for(path, now, after))
        _hand_to(owner, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _write(draft: Path, entry: Entry, blobs: Blobs, mtime_ns: int) -> None:
    with blobs.path(entry.content).open("rb") as source, draft.open("xb") as file:
        os.fchmod(file.fileno(), entry.mode)
        shutil.copyfileobj(source, file)
        file.flush()
        os.utime(file.fileno(), ns=(mtime_ns, mtime_ns))
        os.fsync(file.fileno())


def _time_for(path: Path, replaced: Entry | None, entry: Entry) -> int:
    """The time that the rehearsal gave the file, so that build tools see the same order."""
    mtime_ns = entry.mtime_ns or time.time_ns()
    if replaced and path.suffix == ".py" and replaced.size == entry.size:
        # Python reuses its bytecode while a source file's size and time in whole seconds are the
        # same, and an agent can edit a file twice in one second.
        second = replaced.mtime_ns // _SECOND_NS
        if 0 <= second - mtime_ns // _SECOND_NS < 60:
            return (second + 1) * _SECOND_NS
    return mtime_ns


def _hand_to(owner: os.stat_result, path: Path) -> None:
    """A Helix that runs as root must not take files from their owner."""
    if os.geteuid() == 0:
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
