"""A copy of a folder, kept for a run and brought up to date before each use.

A rehearsal runs on it where an overlay cannot serve. For a command that runs on the real
workspace, it holds what was there before.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tools.changes.capture.scans import Entries, Numbers, Scan, Tree, differing, path_in
from tools.changes.collect import Touch, Version
from tools.changes.model import MODE_BITS
from tools.core.tree import remove


@dataclass(frozen=True)
class Copied:
    """What a mirror is known to hold."""

    originals: Tree = field(default_factory=Tree)  # only the folders whose copies are up to date
    copy: Tree = field(default_factory=Tree)


@dataclass(frozen=True)
class Mirror:
    source: Path
    folder: Path

    def refresh(
        self,
        wanted: Tree,
        checkpoint: Callable[[], None],
        layers: Sequence[Path] = (),
        known: Copied | None = None,
    ) -> Copied:
        """Make the copy hold exactly the paths of `wanted`, copying only what differs.

        What `layers` hold is laid over those paths. A folder that is `known` to be up to date is
        not looked at.
        """
        known = known or Copied()
        wanted, origins = _laid_over(wanted, layers)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(stat.S_IRWXU)
        passed, updated = [], []
        modes: dict[str, int] = {}
        pending = [("", stat.S_IRWXU, False)]
        while pending:
            folder, mode, is_new = pending.pop()
            entries = wanted.folders.get(folder, {})
            inner = {path_in(folder, n): e[0] for n, e in entries.items() if stat.S_ISDIR(e[0])}
            made: set[str] = set()
            if is_new or known.originals.folders.get(folder) != entries:
                made = self._update(folder, entries, origins, checkpoint)
                modes |= {folder: mode, **inner}
                updated.append(folder)
            else:
                passed.append(folder)
            pending += ((path, mode, path in made) for path, mode in inner.items())
        for folder in sorted(modes, reverse=True):
            os.chmod(f"{self.folder}/{folder}", modes[folder] & MODE_BITS)
        copy = known.copy.only(passed)
        for folder in updated:
            copy.read(str(self.folder), folder)
        current = [name for name in updated if _all_current(copy, wanted, name)]
        return Copied(wanted.only([*passed, *current]), copy)

    def rehearsed(self, before: Scan, after: Scan) -> Iterator[Touch]:
        """What a command did to the copy between two scans of it."""
        for name in differing(before, after):
            yield Touch(
                name,
                Version.at(self.source / name) if name in before else None,
                Version.at(self.folder / name) if name in after else None,
            )

    def forget(self, names: list[str]) -> None:
        """Drop the files that a rehearsal touched, as their size and time may not show it."""
        for name in names:
            path = self.folder / name
            if os.path.realpath(path) == str(path):
                with suppress(OSError):
                    path.unlink()

    def _update(
        self,
        folder: str,
        wanted: Entries,
        origins: Mapping[str, Path],
        checkpoint: Callable[[], None],
    ) -> set[str]:
        """Bring one folder's entries up to date, and return the paths that were made."""
        os.chmod(f"{self.folder}/{folder}", stat.S_IRWXU)
        found = Tree()
        found.read(str(self.folder), folder)
        have = found.folders.get(folder, {})
        current = {name for name in have if name in wanted and _current(have[name], wanted[name])}
        for name in have.keys() - current:
            remove(self.folder / folder / name)
        missing = {path_in(folder, name): wanted[name] for name in wanted.keys() - current}
        for path, numbers in missing.items():
            checkpoint()
            copy = f"{self.folder}/{path}"
            with suppress(FileNotFoundError):
                os.unlink(copy)  # a pipe or a socket, which no scan shows
            if stat.S_ISDIR(numbers[0]):
                os.mkdir(copy)
                continue
            # A file that is gone by now, or that we may not read, is left out.
            with suppress(FileNotFoundError, PermissionError):
                origin = origins.get(path, self.source)
                shutil.copy2(f"{origin}/{path}", copy, follow_symlinks=False)
        return set(missing)


def _laid_over(tree: Tree, layers: Sequence[Path]) -> tuple[Tree, dict[str, Path]]:
    """The tree with what the layers hold, and the layer of each path that comes from one."""
    folders = dict(tree.folders)
    origins: dict[str, Path] = {}
    for layer in layers:
        for folder, entries in Tree.scan(layer).folders.items():
            below = folders.get(folder, {})
            added = {
                name: numbers
                for name, numbers in entries.items()
                if not (stat.S_ISDIR(numbers[0]) and name in below and stat.S_ISDIR(below[name][0]))
            }
            folders[folder] = below | added
            origins |= {path_in(folder, name): layer for name in added}
    return Tree(folders, tree.versions), origins


def _all_current(copy: Tree, wanted: Tree, folder: str) -> bool:
    have, originals = copy.folders.get(folder, {}), wanted.folders.get(folder, {})
    return have.keys() == originals.keys() and all(_current(have[n], originals[n]) for n in have)


def _current(copy: Numbers, original: Numbers) -> bool:
    """A file's copy has its mode, size and time, and was made after its last change."""
    if stat.S_ISDIR(original[0]):
        return stat.S_ISDIR(copy[0])
    return copy[:3] == original[:3] and copy[3] > original[3]
