"""Making a change set from the paths that something touched."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from tools.changes.databases import without_mere_reads
from tools.changes.model import (
    UNDO_LIMIT,
    Change,
    ChangeSet,
    Entry,
    Kind,
    PathRole,
    is_folder,
    look,
    place_of,
    same,
)
from tools.changes.roles import is_disposable, role_of
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.syncing import chunks_of
from tools.git import index
from tools.git.names import GIT_INDEX, IN_GIT
from tools.workspace.paths import Place


@dataclass(frozen=True)
class Version:
    """One side of a change, and where its content can be read."""

    entry: Entry
    source: Path | None  # None: the content is out of reach

    @classmethod
    def at(cls, path: Path) -> "Version | None":
        entry = look(path)
        return cls(entry, path) if entry else None


@dataclass(frozen=True)
class Touch:
    """A path that may have changed."""

    name: str
    before: Version | None
    after: Version | None
    starts_empty: bool = False  # it is a folder that replaced another of the same name


def snapshot(path: Path, context: Context) -> Version | None:
    """Read a file once, as it may grow, vanish or become a link to a file of the host meanwhile."""
    try:
        version = Version.at(path)
        if version is None or version.entry.kind is not Kind.FILE:
            return version
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO):
            return None
        raise
    try:
        opened = Path(f"/proc/self/fd/{descriptor}")
        if not opened.is_file() or not opened.readlink().is_relative_to(context.root.resolve()):
            return None
        kept = context.blobs.path(context.blobs.put_file(opened))
    finally:
        os.close(descriptor)
    return Version(replace(version.entry, size=kept.stat().st_size), kept)


def collect(touches: Iterable[Touch], context: Context) -> ChangeSet:
    """Keep the contents of what really changed. A file merely opened for writing is dropped."""
    changed = [touch for touch in touches if not _unchanged(touch)]
    caches = caches_among(changed, context.root)
    replaced = sum(t.before.entry.size for t in changed if t.before and t.name not in caches)
    # A change set can remove a cache, but never writes one, so it keeps no contents.
    changes = [
        Change(touch.name, touch.before.entry, None, PathRole.CACHE)
        for touch in changed
        if touch.name in caches and touch.before and not touch.after
    ]
    real = [touch for touch in changed if touch.name not in caches]
    befores = _keep([(t.name, t.before) for t in real], context, small_only=replaced > UNDO_LIMIT)
    afters = _keep([(t.name, t.after) for t in real], context)
    for touch, before, after in zip(real, befores, afters, strict=True):
        if not same(before, after):
            role = role_of(touch.name, before, after, context)
            changes.append(Change(touch.name, before, after, role))
    changes.sort(key=lambda change: change.path)
    return ChangeSet(tuple(without_mere_reads(changes, context.root, context.blobs)))


def caches_among(touches: Sequence[Touch], root: Path) -> set[str]:
    """The touched paths that are caches. Links are not, nor are folders that hold other changes."""
    caches = {
        touch.name
        for touch in touches
        if is_disposable(touch.name, root)
        if not (touch.after and touch.after.entry.kind is Kind.LINK)
    }
    if any(touch.name not in caches for touch in touches if _is_real_change(touch)):
        # TypeScript notes here what it has emitted, so the note must go wherever that output goes.
        caches = {name for name in caches if not name.endswith(".tsbuildinfo")}
    holders: set[str] = set()
    for touch in touches:
        folder = "" if touch.name in caches else os.path.dirname(touch.name)
        while folder and folder not in holders:
            holders.add(folder)
            folder = os.path.dirname(folder)
    # A program that keeps its cache in `node_modules` makes that folder, if there is none.
    has_its_cache = any(name.startswith("node_modules/") for name in caches)
    caches |= {
        t.name for t in touches if t.name == "node_modules" and not t.before and has_its_cache
    }
    return caches - holders


def _is_real_change(touch: Touch) -> bool:
    return touch.after is None or not is_folder(touch.after.entry)


def write_change(context: Context, place: Place, data: bytes, read: bytes | None) -> ChangeSet:
    """The change set that writes `data` at `place`. `read` is the content that was edited."""
    blobs, claimant = context.blobs, context.claimant
    name = place.name
    before = look(place.path)
    if before and read is not None:
        # Record what was read. If the file has changed since, the change set is rightly stale.
        before = replace(before, content=blobs.put(read, claimant), size=len(read))
    elif before:
        keep = before.size <= UNDO_LIMIT
        before = replace(before, content=blobs.put_file(place.path, claimant) if keep else "")
    mode = before.mode if before else 0o644
    after = Entry(Kind.FILE, mode, blobs.put(data, claimant), len(data))
    if same(before, after):
        return ChangeSet()
    changes = [Change(name, before, after, role_of(name, before, after, context))]
    for parent in map(str, Path(name).parents):
        if os.path.isdir(context.root / parent):
            break
        if os.path.lexists(context.root / parent):
            raise ToolError(f"{parent} is a file, so it cannot hold {place.path.name}.")
        folder = Entry(Kind.FOLDER, 0o755)
        role = role_of(parent, None, folder, context)
        changes.insert(0, Change(parent, None, folder, role))
    return ChangeSet(tuple(changes))


def changed_since(started_ns: int, changes: ChangeSet, root: Path) -> list[str]:
    """The files of a change set that someone else wrote while its rehearsal ran."""
    moved = []
    for change in changes.changes:
        if (
            change.before
            and change.before.kind is not Kind.FOLDER
            and change.role is not PathRole.CACHE
        ):
            path = place_of(change.path, root)
            if not os.path.lexists(path) or _is_newer(path, started_ns):
                moved.append(change.path)
    return moved


def changed_alike(started_ns: int, touches: Iterable[Touch], root: Path) -> list[str]:
    """The files that seem unchanged only because someone else has made the same change meanwhile.

    Two appends of one line are two changes, so the second must be rehearsed again.
    """
    return [
        touch.name
        for touch in touches
        if touch.before and touch.before.entry.kind is Kind.FILE and not IN_GIT.search(touch.name)
        if _is_newer(root / touch.name, started_ns) and _unchanged(touch)
    ]


def _is_newer(path: Path | str, since_ns: int) -> bool:
    try:
        return since_ns < os.lstat(path).st_ctime_ns <= time.time_ns()
    except OSError:
        return False


def _unchanged(touch: Touch) -> bool:
    before, after = touch.before, touch.after
    if before is None or after is None:
        return before is after
    if before.entry.kind is not Kind.FILE or not (before.source and after.source):
        return same(before.entry, after.entry)
    old, new = before.entry, after.entry
    if (old.kind, old.mode, old.size, old.content) != (new.kind, new.mode, new.size, new.content):
        return False
    pairs = zip_longest(chunks_of(before.source), chunks_of(after.source))
    return all(one == other for one, other in pairs)


def _keep(
    versions: Sequence[tuple[str, Version | None]], context: Context, small_only: bool = False
) -> list[Entry | None]:
    """Store the contents of these paths' versions, and return their entries in the same order."""
    entries = [version.entry if version else None for _, version in versions]
    files = [
        (position, name, version.entry, version.source)
        for position, (name, version) in enumerate(versions)
        if version and version.source and version.entry.kind is Kind.FILE
        if not (small_only and version.entry.size > 1_000_000)
    ]
    for _, _, entry, source in files:
        if not entry.mode & stat.S_IRUSR and source.is_relative_to(context.scratch):
            source.chmod(entry.mode | stat.S_IRUSR)
    hashes = context.blobs.put_files((source for *_, source in files), context.claimant)
    for (position, name, entry, _), sha in zip(files, hashes, strict=True):
        meaning = index.meaning(context.blobs.read(sha)) if GIT_INDEX.search(name) else ""
        entries[position] = Entry(Kind.FILE, entry.mode, sha, entry.size, entry.mtime_ns, meaning)
    return entries
