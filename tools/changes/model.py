"""The change set and its parts, and how they are stored."""

import hashlib
import os
import stat
from collections import defaultdict, deque
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from tools.core.blobs import Blobs, hash_file
from tools.git import index

UNDO_LIMIT = 1_000_000_000
NOT_OWN = "-"  # in the record of the files that a run has made, in place of a hash
# Without the set-user and set-group bits: a command must not be able to make such a program.
MODE_BITS = 0o1777


class Kind(StrEnum):
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"


class PathRole(StrEnum):
    """What a changed path is to the project."""

    SOURCE = "source"
    BUILD = "build"  # untracked build output and test reports
    CACHE = "cache"
    GIT = "git"  # git's internals
    HOOK = "hook"  # a git hook, or git config that runs a program

    @property
    def listed(self) -> bool:
        """Whether people see the path itself, or only a line that sums up its kind."""
        return self not in (PathRole.CACHE, PathRole.GIT)


# Calling an enum is slow enough to matter for thousands of changes.
_KINDS = {kind.value: kind for kind in Kind}
_ROLES = {role.value: role for role in PathRole}


@dataclass(frozen=True)
class Entry:
    """What is at one path."""

    kind: Kind
    mode: int = 0
    content: str = ""  # a file's hash, or a link's target. Empty for a file too large to keep
    size: int = 0
    mtime_ns: int = 0
    meaning: str = ""  # a git index's entries, which stay the same when its bytes change

    @property
    def restorable(self) -> bool:
        return self.kind is not Kind.FILE or bool(self.content)

    @property
    def undated(self) -> "Entry":
        return Entry(self.kind, self.mode, self.content, self.size, 0, self.meaning)

    @property
    def identity(self) -> tuple[object, ...]:
        if self.meaning:
            return (self.kind, self.meaning)
        return (self.kind, self.mode, self.content or (self.size, self.mtime_ns))

    def is_at(self, path: str | Path) -> bool:
        found = look(path)
        if found is None or found.kind is not self.kind:
            return False
        if self.kind is Kind.FOLDER:
            return True
        if self.kind is Kind.LINK or not self.restorable:
            return found.identity == self.identity
        looks_the_same = found.mode == self.mode and found.size == self.size
        try:
            if self.meaning:
                return index.meaning(Path(path).read_bytes()) == self.meaning
            return looks_the_same and hash_file(path) == self.content
        except PermissionError:
            return looks_the_same and found.mtime_ns == self.mtime_ns


def look(path: str | Path) -> Entry | None:
    """What is at `path`, without reading a file's content. Pipes and sockets count as nothing."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        return Entry(Kind.LINK, content=os.readlink(path))
    mode = status.st_mode & MODE_BITS
    if stat.S_ISDIR(status.st_mode):
        return Entry(Kind.FOLDER, mode)
    if stat.S_ISREG(status.st_mode):
        return Entry(Kind.FILE, mode, size=status.st_size, mtime_ns=status.st_mtime_ns)
    return None


def place_of(name: str, root: Path) -> str:
    """`root / name` as text. For a file among thousands, a Path costs more than a system call."""
    return name if name.startswith("/") else f"{root}/{name}"


def holds(path: str | Path, entry: Entry | None) -> bool:
    return entry.is_at(path) if entry else look(path) is None


def same(one: Entry | None, other: Entry | None) -> bool:
    return (one and one.identity) == (other and other.identity)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FOLDER


@dataclass(frozen=True)
class Change:
    path: str  # relative to the workspace; absolute outside it
    before: Entry | None
    after: Entry | None
    role: PathRole = PathRole.SOURCE


@dataclass(frozen=True)
class ChangeSet:
    changes: tuple[Change, ...] = ()  # by path, so a folder comes before what it holds
    unrecorded: tuple[str, ...] = ()  # sentences about other changes, which cannot be undone
    unsigned: tuple[str, ...] = ()  # its commits and tags that lack the owner's usual signature

    def __bool__(self) -> bool:
        return bool(self.changes or self.unrecorded)

    def renames(self) -> dict[str, str]:
        """Old path to new path, for each file whose content went elsewhere unchanged."""
        departures = [(c.path, c.before) for c in self.changes if c.before and not c.after]
        departed = {entry.content for _, entry in departures}
        arrivals = [
            (change.path, change.after)
            for change in self.changes
            if change.after and change.after.content in departed
            if change.after.content and change.role is PathRole.SOURCE
            if not change.before or change.before.content != change.after.content
        ]
        renames: dict[str, str] = {}
        # Among files with the same content, those that kept their names are paired first.
        for name_of in (os.path.basename, lambda path: ""):
            taken = set(renames.values())
            free: dict[tuple[Kind, str, str], deque[str]] = defaultdict(deque)
            for path, entry in arrivals:
                if path not in taken:
                    free[entry.kind, entry.content, name_of(path)].append(path)
            for path, entry in departures:
                targets = free.get((entry.kind, entry.content, name_of(path)))
                if targets and path not in renames:
                    renames[path] = targets.popleft()
        return renames

    def contents(self) -> set[str]:
        """The hashes of the files' contents on either side."""
        entries = (entry for change in self.changes for entry in (change.before, change.after))
        return {e.content for e in entries if e and e.kind is Kind.FILE and e.content}

    def shift(self) -> int:
        """A hash of how this change set moves the workspace from one state to another.

        Two series of change sets that lead to the same files give the same XOR of their shifts.
        """
        total = 0
        for change in self.changes:
            if change.role not in (PathRole.CACHE, PathRole.BUILD):
                for entry in filter(None, (change.before, change.after)):
                    digest = hashlib.sha256(ascii((change.path, entry.identity)).encode()).digest()
                    total ^= int.from_bytes(digest[:8])
        return total

    def store(self, blobs: Blobs) -> str:
        changes = [
            {**vars(c), "before": c.before and vars(c.before), "after": c.after and vars(c.after)}
            for c in self.changes
        ]
        return blobs.put_json({**vars(self), "changes": changes})

    @classmethod
    def load(cls, blobs: Blobs, sha: str) -> "ChangeSet":
        # Not through pydantic, which refuses the surrogates that stand for a file name's bytes.
        stored = blobs.read_json(sha)
        changes = (
            Change(
                item["path"], _entry(item["before"]), _entry(item["after"]), _ROLES[item["role"]]
            )
            for item in stored["changes"]
        )
        return cls(tuple(changes), tuple(stored["unrecorded"]), tuple(stored.get("unsigned", ())))


def _entry(stored: dict[str, Any] | None) -> Entry | None:
    if stored is None:
        return None
    stored["kind"] = _KINDS[stored["kind"]]
    return Entry(**stored)
