"""Noting the size and times of every file in a tree, to tell later which ones have changed."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from tools.core.tree import Prune
from tools.workspace.listing import Listing, Version, version_of


class Stamp(NamedTuple):
    mode: int
    size: int
    mtime_ns: int
    ctime_ns: int

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


Scan = dict[str, Stamp]  # by path
# A stamp's numbers and then the inode. A large tree has too many to make a Stamp of each.
Numbers = tuple[int, ...]
Entries = dict[str, Numbers]  # of one folder, by name

_numbers_of = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_PLAIN_FOLDER = (stat.S_IFDIR | stat.S_IRWXU, 0, 0, 0, 0)


@dataclass(frozen=True)
class Tree:
    """A scan that is arranged by folder, so that a folder without changes is quickly passed."""

    folders: dict[str, Entries] = field(default_factory=dict)  # the top's path is ""
    # While a folder's version stays the same, so do the names in it.
    versions: dict[str, Version] = field(default_factory=dict)

    @classmethod
    def scan(cls, root: Path, earlier: "Tree | None" = None, prune: Prune | None = None) -> "Tree":
        """Every file is looked at. An `earlier` scan only saves listing the folders again."""
        tree, top, pending = cls(), str(root), [""]
        while pending:
            inner = tree.read(top, pending.pop(), earlier)
            pending += [name for name in inner if not prune(name)] if prune else inner
        return tree

    @classmethod
    def of(cls, stamps: Mapping[str, Sequence[int]]) -> "Tree":
        """A tree of these paths and of the folders that lead to them."""
        tree = cls()
        for path, stamp in stamps.items():
            folder, _, name = path.rpartition("/")
            tree._entries_of(folder)[name] = tuple(stamp)
        return tree

    @classmethod
    def of_names(cls, listings: Mapping[str, Listing]) -> "Tree":
        """A tree without stamps. It is good only as the `earlier` of a scan."""
        return cls(
            {folder: dict.fromkeys(each.names, ()) for folder, each in listings.items()},
            {folder: each.version for folder, each in listings.items() if each.version},
        )

    def read(self, top: str, folder: str, earlier: "Tree | None" = None) -> list[str]:
        """Scan one folder, and return the paths of the folders in it."""
        try:
            flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
            descriptor = os.open(f"{top}/{folder}", flags)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        try:
            if version := version_of(os.fstat(descriptor)):
                self.versions[folder] = version
            names: Iterable[str]
            if version and earlier and earlier.versions.get(folder) == version:
                names = earlier.folders[folder]
            else:
                names = os.listdir(descriptor)
            self.folders[folder], inner = _look_at(names, descriptor)
        finally:
            os.close(descriptor)
        return [path_in(folder, name) for name in inner]

    def __contains__(self, path: str) -> bool:
        return self.numbers_of(path) is not None

    def numbers_of(self, path: str) -> Numbers | None:
        folder, _, name = path.rpartition("/")
        entries = self.folders.get(folder)
        return entries.get(name) if entries else None

    def stamps(self, folders: Iterable[str] | None = None) -> Scan:
        """The entries of these folders, or of all."""
        return {
            path_in(folder, name): Stamp(*numbers[:4])
            for folder in (self.folders if folders is None else folders)
            for name, numbers in self.folders.get(folder, {}).items()
        }

    def folders_unlike(self, other: "Tree") -> list[str]:
        ours, theirs = self.folders, other.folders
        return [name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name)]

    def only(self, folders: Iterable[str]) -> "Tree":
        kept = {name: self.folders[name] for name in folders if name in self.folders}
        return Tree(kept, {name: self.versions[name] for name in kept if name in self.versions})

    def _entries_of(self, folder: str) -> Entries:
        if folder not in self.folders:
            self.folders[folder] = {}
            if folder:
                parent, _, name = folder.rpartition("/")
                self._entries_of(parent).setdefault(name, _PLAIN_FOLDER)
        return self.folders[folder]


def path_in(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def scan(root: Path, prune: Prune | None = None) -> Scan:
    return Tree.scan(root, prune=prune).stamps()


def as_scan(stored: Mapping[str, Sequence[int]]) -> Scan:
    """A scan that has been through JSON."""
    return {name: Stamp(*numbers) for name, numbers in stored.items()}


def differing(before: Scan, after: Scan) -> list[str]:
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def _look_at(names: Iterable[str], folder: int) -> tuple[Entries, list[str]]:
    """The entries, and the names of the folders among them. Pipes and sockets are left out."""
    entries, inner = {}, []
    for name in names:
        try:
            numbers = _numbers_of(os.lstat(name, dir_fd=folder))
        except FileNotFoundError:
            continue
        mode = numbers[0]
        if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            entries[name] = numbers
        elif stat.S_ISDIR(mode):
            entries[name] = (mode, 0, 0, 0, 0)
            inner.append(name)
    return entries, inner
