"""Finding a workspace's secret files, quickly enough to do it before every call."""

import os
import stat
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tools import git
from tools.redaction import secret_values
from tools.territory import Territory, is_configuration
from tools.tree import SETTLED_NS, is_bulk

_LARGEST = 1024 * 1024


@dataclass(frozen=True)
class _Listing:
    changed_ns: int
    folders: tuple[str, ...]
    secrets: tuple[str, ...]


@dataclass(frozen=True)
class SecretFiles:
    territory: Territory
    paths: tuple[Path, ...]  # with links followed

    @classmethod
    def find(cls, territory: Territory) -> "SecretFiles":
        found = {
            Path(os.path.realpath(path))
            for top in (territory.root, *territory.mounts)
            for path in _search(territory, top)
        }
        return cls(territory, tuple(sorted(path for path in found if os.path.isfile(path))))

    def values(self) -> dict[str, str]:
        return {value: label for path in self.paths for value, label in values_in(path).items()}

    def to_mask(self) -> list[Path]:
        """Those that a sandbox hides. Hiding a tracked file would make git commit it empty."""
        root = self.territory.root
        return [
            path
            for path in self.paths
            if not is_configuration(path.name)
            if any(path.is_relative_to(mount) for mount in self.territory.mounts)
            or (path.is_relative_to(root) and not git.is_tracked(root, str(path.relative_to(root))))
        ]


def values_in(path: Path) -> dict[str, str]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return {}
        with path.open("rb") as file:
            return _parse(path.name, file.read(_LARGEST))
    except OSError:
        return {}


_parse = lru_cache(maxsize=256)(secret_values)


@lru_cache(maxsize=32)
def _listings(_top: Path, _patterns: tuple[str, ...]) -> dict[str, _Listing]:
    return {}


def _search(territory: Territory, top: Path) -> list[str]:
    """Only folders whose entries changed since the last search are read again."""
    known = _listings(top, territory.secret_patterns)
    base = str(top)
    try:
        descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return []
    found: list[str] = []
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            changed_ns = os.stat(folder or ".", dir_fd=descriptor).st_ctime_ns
            listing = known.get(folder)
            if listing is None or listing.changed_ns != changed_ns:
                settled = time.time_ns() - changed_ns > SETTLED_NS
                listing = known[folder] = _list(territory, base, folder, changed_ns * settled)
        except OSError:
            continue
        pending += listing.folders
        found += listing.secrets
    os.close(descriptor)
    return [f"{base}/{name}" for name in found]


def _list(territory: Territory, base: str, folder: str, changed_ns: int) -> _Listing:
    folders, secrets = [], []
    with os.scandir(f"{base}/{folder}") as entries:
        for entry in entries:
            name = folder + entry.name
            if not entry.is_dir(follow_symlinks=False):
                if territory.is_secret(name):
                    secrets.append(name)
            elif not is_bulk(name) and f"{base}/{name}" != str(territory.helix_home):
                folders.append(name + "/")
    return _Listing(changed_ns, tuple(folders), tuple(secrets))
