"""Writing changes into a folder, so that each path holds its old or its new entry at any moment.

A new file is written under a draft name beside its place, synced, and then renamed.
"""

import os
import re
import stat
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from tools.changes.model import Change, Entry, Kind, holds, is_folder, look, place_of
from tools.core.blobs import Blobs
from tools.core.syncing import batches, sync_folder, write_out
from tools.core.tree import remove

_DRAFT = re.compile(r"\.helix-draft(-\d+)?")
_SECOND_NS = 1_000_000_000


@dataclass(frozen=True)
class _Step:
    """Where a change is made. Through the open folder, no link put there since is followed."""

    folder: int
    name: str
    now: Entry | None
    owner: os.stat_result  # of what is there now, or else of the folder
    draft: str  # the name under which a new file or link waits


def perform(changes: Sequence[Change], root: Path, blobs: Blobs) -> None:
    for are_written, group in groupby(_in_order(changes), key=_is_written):
        # A folder or a removal may be what makes the next change possible.
        for batch in batches(group) if are_written else ([change] for change in group):
            _perform_batch(batch, root, blobs)
    # Set the folders' modes last, and deepest first, because a mode may forbid writing.
    for change in reversed(changes):
        if change.after and is_folder(change.after):
            inherited = (root / change.path).stat().st_mode & stat.S_ISGID
            os.chmod(root / change.path, change.after.mode | inherited)
    for folder in _folders_of(changes, root):
        with suppress(OSError):
            sync_folder(folder)


def is_real_folder(folder: str) -> bool:
    """Whether a folder exists, and is not reached through a link put there since."""
    return os.path.realpath(folder) == folder and os.path.isdir(folder)


def is_draft(name: str) -> bool:
    return bool(_DRAFT.fullmatch(name))


def clear_drafts(changes: Sequence[Change], root: Path) -> None:
    """Remove the drafts that an attempt at these changes left when it was cut off."""
    for folder in filter(is_real_folder, _folders_of(changes, root)):
        with suppress(OSError):
            for name in filter(is_draft, os.listdir(folder)):
                os.unlink(f"{folder}/{name}")


def _folders_of(changes: Sequence[Change], root: Path) -> set[str]:
    return {os.path.dirname(place_of(change.path, root)) for change in changes}


def _is_written(change: Change) -> bool:
    return change.after is not None and not is_folder(change.after)


def _in_order(changes: Sequence[Change]) -> list[Change]:
    """Additions before removals, so that a moved file is always somewhere.

    Only a folder that has to make way for a file is emptied first.
    """
    in_the_way = {c.path for c in changes if is_folder(c.before) and _is_written(c)}
    early: list[Change] = []
    late: list[Change] = []
    for change in reversed(changes):
        if change.after is None:
            is_early = in_the_way and in_the_way.intersection(map(str, Path(change.path).parents))
            (early if is_early else late).append(change)
    folders = [change for change in changes if is_folder(change.after)]
    return [*early, *folders, *filter(_is_written, changes), *late]


def _perform_batch(changes: Sequence[Change], root: Path, blobs: Blobs) -> None:
    with ExitStack() as stack:
        opened: dict[str, int | None] = {}
        steps, unsynced = [], []
        try:
            for number, change in enumerate(changes):
                path = place_of(change.path, root)
                parent, name = os.path.split(path)
                if parent not in opened:
                    opened[parent] = _open_for_writing(parent, stack)
                if (folder := opened[parent]) is not None and not holds(path, change.after):
                    now = look(path)
                    owner = os.lstat(path if now else parent)
                    step = _Step(folder, name, now, owner, f".helix-draft-{number}")
                    steps.append((change, step))
                    if change.after and _is_written(change):
                        unsynced += _write_draft(change.after, step, blobs, stack)
            for descriptor in unsynced:
                os.fsync(descriptor)
            for change, step in steps:
                _put(change, root, step)
        except BaseException as error:
            for _, step in steps:
                _remove_draft(step)
            # A draft's name would tell nobody anything.
            if isinstance(error, OSError) and not os.path.isabs(str(error.filename)):
                error.filename = place_of(change.path, root)
            raise


def _open_for_writing(path: str, stack: ExitStack) -> int | None:
    """Open a real folder, and allow writing in it until the stack is closed."""
    if not is_real_folder(path):
        return None
    folder = os.open(path, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    stack.callback(os.close, folder)
    mode = stat.S_IMODE(os.fstat(folder).st_mode)
    if not mode & stat.S_IWUSR:
        os.chmod(path, mode | stat.S_IRWXU)
        stack.callback(os.chmod, path, mode)
    return folder


def _write_draft(entry: Entry, step: _Step, blobs: Blobs, stack: ExitStack) -> list[int]:
    """Write a new file or link under its draft name, and return what has yet to be synced."""
    _remove_draft(step)
    if entry.kind is Kind.LINK:
        os.symlink(entry.content, step.draft, dir_fd=step.folder)
        _hand_over(step.draft, step)
        return []
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(step.draft, flags, 0o600, dir_fd=step.folder)
    stack.callback(os.close, descriptor)
    write_out(descriptor, blobs.chunks(entry.content))
    _hand_over(step.draft, step)
    os.fchmod(descriptor, entry.mode)
    mtime_ns = _time_for(step.name, step.now, entry)
    os.utime(descriptor, ns=(mtime_ns, mtime_ns))
    return [descriptor]


def _remove_draft(step: _Step) -> None:
    with suppress(FileNotFoundError):
        os.unlink(step.draft, dir_fd=step.folder)


def _put(change: Change, root: Path, step: _Step) -> None:
    after = change.after
    if is_folder(step.now) and not is_folder(after):
        remove(root / change.path)
    elif step.now and (after is None or is_folder(after) != is_folder(step.now)):
        with suppress(FileNotFoundError):
            os.unlink(step.name, dir_fd=step.folder)
    if _is_written(change):
        os.replace(step.draft, step.name, src_dir_fd=step.folder, dst_dir_fd=step.folder)
    elif after and not is_folder(step.now):
        (root / change.path).mkdir(exist_ok=True)
        _hand_over(step.name, step)


def _time_for(name: str, replaced: Entry | None, entry: Entry) -> int:
    """The time that the rehearsal gave the file, so that build tools see the same order."""
    mtime_ns = entry.mtime_ns or time.time_ns()
    if replaced and name.endswith(".py") and replaced.size == entry.size:
        # Python reuses its bytecode while a source file's size and time in whole seconds are the
        # same, and an agent can edit a file twice in one second.
        second = replaced.mtime_ns // _SECOND_NS
        if 0 <= second - mtime_ns // _SECOND_NS < 60:
            return (second + 1) * _SECOND_NS
    return mtime_ns


def _hand_over(name: str, step: _Step) -> None:
    """A Helix that runs as root must not take files from their owner."""
    if os.geteuid() == 0:
        uid, gid = step.owner.st_uid, step.owner.st_gid
        os.chown(name, uid, gid, dir_fd=step.folder, follow_symlinks=False)
