"""The names in a folder tree, read quickly enough to do it before every call."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tools.core.tree import SETTLED_NS, is_bulk
from tools.workspace.paths import WorkspacePaths

Version = tuple[int, int]  # a folder's inode and its ctime


@dataclass(frozen=True)
class Listing:
    """One folder. Its subfolders and secret files are given by their paths in the tree."""

    version: Version | None  # while it stays the same, so do the names
    names: frozenset[str]
    folders: tuple[str, ...]
    secrets: tuple[str, ...]


def version_of(folder: os.stat_result) -> Version | None:
    """None if the folder changed so recently that it may change again and keep its time."""
    is_settled = time.time_ns() - folder.st_ctime_ns > SETTLED_NS
    return (folder.st_ino, folder.st_ctime_ns) if is_settled else None


def list_tree(workspace_paths: WorkspacePaths, top: Path) -> Mapping[str, Listing]:
    """Each folder by its path, which is empty for `top`. Bulk folders are not entered.

    Only folders whose entries changed since the last time are read again.
    """
    known = _known(top, workspace_paths.secret_patterns)
    try:
        descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return {}
    found = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            version = version_of(os.stat(folder or ".", dir_fd=descriptor))
            listing = known.get(folder)
            if version is None or listing is None or listing.version != version:
                listing = known[folder] = _list(workspace_paths, top, folder, version)
        except OSError:
            continue
        found[folder] = listing
        pending += listing.folders
    os.close(descriptor)
    return found


@lru_cache(maxsize=32)
def _known(_top: Path, _patterns: tuple[str, ...]) -> dict[str, Listing]:
    return {}


def _list(
    workspace_paths: WorkspacePaths, top: Path, folder: str, version: Version | None
) -> Listing:
    names, folders, secrets = [], [], []
    with os.scandir(top / folder) as entries:
        for entry in entries:
            names.append(entry.name)
            path = f"{folder}/{entry.name}" if folder else entry.name
            if not entry.is_dir(follow_symlinks=False):
                if workspace_paths.is_secret(path):
                    secrets.append(path)
            elif not is_bulk(path) and entry.path != str(workspace_paths.helix_home):
                folders.append(path)
    return Listing(version, frozenset(names), tuple(folders), tuple(secrets))
