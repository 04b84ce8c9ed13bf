"""A copy of the workspace, kept for a run and brought up to date before each use.

A rehearsal runs on it where an overlay cannot serve. For a command that runs on the real
workspace, it holds what was there before.
"""

import os
import shutil
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tools.changes.collect import Touch, Version
from tools.changes.model import MODE_BITS, Entry, Kind
from tools.core.text import count
from tools.core.tree import Prune, remove, walk


class Stamp(NamedTuple):
    mode: int
    size: int
    mtime_ns: int
    ctime_ns: int

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


Scan = dict[str, Stamp]


def scan(root: Path, prune: Prune | None = None) -> Scan:
    found = {}
    for name, entry in walk(root, prune=prune):
        with suppress(FileNotFoundError):
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                found[name] = Stamp(status.st_mode, 0, 0, 0)
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                found[name] = Stamp(
                    status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                )
    return found


def as_scan(stored: Mapping[str, Sequence[int]]) -> Scan:
    """A scan that has been through JSON."""
    return {name: Stamp(*numbers) for name, numbers in stored.items()}


def differing(before: Scan, after: Scan) -> list[str]:
    return sorted(name for name in before | after if before.get(name) != after.get(name))


@dataclass(frozen=True)
class Mirror:
    source: Path
    folder: Path

    def refresh(
        self, wanted: Scan, checkpoint: Callable[[], None], layers: Sequence[Path] = ()
    ) -> None:
        """Make the copy hold exactly the paths of `wanted`, copying only what differs.

        What `layers` hold is laid over those paths.
        """
        origins: dict[str, Path] = {}
        for layer in layers:
            added = {n: s for n, s in scan(layer).items() if not (s.is_folder and n in wanted)}
            wanted = wanted | added
            origins |= dict.fromkeys(added, layer)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(stat.S_IRWXU)
        have = self._open_up()
        for name in sorted(have, reverse=True):
            if name not in wanted or not _current(have[name], wanted[name]):
                remove(self.folder / name)
                del have[name]
        for name in sorted(wanted):
            checkpoint()
            if name not in have:
                self._copy(origins.get(name, self.source), name, wanted[name])
        for name in sorted(wanted, reverse=True):
            if wanted[name].is_folder:
                os.chmod(self.folder / name, wanted[name].mode & MODE_BITS)

    def rehearsed(self, before: Scan) -> Iterator[Touch]:
        """What a command did to the copy since it was scanned as `before`."""
        after = scan(self.folder)
        for name in differing(before, after):
            yield Touch(
                name,
                Version.at(self.source / name) if name in before else None,
                Version.at(self.folder / name) if name in after else None,
            )

    def remembered(
        self, names: list[str], before: Scan, after: Scan, read: Callable[[Path], Version | None]
    ) -> Iterator[Touch]:
        """What a command did to the source, which was scanned as `before` when it was copied."""
        for name in names:
            old = Version.at(self.folder / name) if name in before else None
            stamp = before.get(name)
            if old and stamp and old.entry.kind is Kind.FILE and old.entry.size != stamp.size:
                old = None  # a power cut came before the copy was on disk
            if old is None and stamp:
                entry = Entry(Kind.FILE, stamp.mode & MODE_BITS, "", stamp.size, stamp.mtime_ns)
                old = Version(entry, None)
            yield Touch(name, old, read(self.source / name) if name in after else None)

    def forget(self, names: list[str]) -> None:
        """Drop the files that a rehearsal touched, as their size and time may not show it."""
        for name in names:
            path = self.folder / name
            if os.path.realpath(path) == str(path):
                with suppress(OSError):
                    path.unlink()

    def _open_up(self) -> Scan:
        for _, entry in walk(self.folder):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, stat.S_IRWXU)
        return scan(self.folder)

    def _copy(self, origin: Path, name: str, stamp: Stamp) -> None:
        if stamp.is_folder:
            (self.folder / name).mkdir()
            return
        # A file that is gone by now, or that we may not read, is left out.
        with suppress(FileNotFoundError, PermissionError):
            shutil.copy2(origin / name, self.folder / name, follow_symlinks=False)


def _current(copy: Stamp, original: Stamp) -> bool:
    if original.is_folder:
        return copy.is_folder
    return copy[:3] == original[:3] and copy.ctime_ns > original.ctime_ns


def sum_up(folders: dict[str, str], before: Scan, after: Scan) -> tuple[str, ...]:
    """One sentence for each ignored folder. `folders` maps a changed path to its folder."""
    files = Counter(
        folder
        for name, folder in folders.items()
        if not (after.get(name) or before[name]).is_folder
    )
    return tuple(
        f"{count(number, 'file')} changed in {folder}/" for folder, number in sorted(files.items())
    )
