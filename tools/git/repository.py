"""Facts about a git repository, read from its files.

Git runs programs that a repository's config names, so it is never started on a repository
outside the sandbox.
"""

import hashlib
import io
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from dulwich.config import ConfigFile
from dulwich.index import read_index
from dulwich.refs import DiskRefsContainer, Ref

from tools.git.ignore_files import IgnoreFiles

_NAME_LENGTH_BITS = 0x0FFF


def is_tracked(root: Path, name: str) -> bool:
    """Whether the nearest repository within `root` tracks the file `name`."""
    found = _nearest_index(root, name)
    return found is not None and found[0] in _tracked(*found[1])


def tracks_files_in(root: Path, folder: str) -> bool:
    """Not counting those that are only there to make git keep the folder."""
    found = _nearest_index(root, folder)
    return found is not None and found[0] in _tracked_folders(*found[1])


def _nearest_index(root: Path, name: str) -> tuple[bytes, tuple[Path, int, int]] | None:
    """The path as its repository knows it, and that repository's index with its version."""
    path = root / name
    for folder in path.parents:
        if not folder.is_relative_to(root):
            break
        if index := _index_of(folder):
            stat = index.stat()
            return os.fsencode(path.relative_to(folder)), (index, stat.st_ino, stat.st_ctime_ns)
    return None


def head_of(folder: Path) -> str:
    """The commit that the repository in `folder` is at. Empty if there is none."""
    try:
        return DiskRefsContainer(folder / ".git")[Ref(b"HEAD")].decode()
    except Exception:  # dulwich raises all sorts for a damaged file
        return ""


def index_meaning(data: bytes) -> str:
    """A hash of what an index stages, without the file times that it caches. Empty if unread."""
    try:
        entries = [
            (e.name, e.mode, e.sha, e.flags & ~_NAME_LENGTH_BITS, e.extended_flags)
            for e in read_index(io.BytesIO(data))
        ]
    except Exception:  # dulwich raises all sorts for a damaged file
        return ""
    return hashlib.sha256(repr(entries).encode()).hexdigest()


def read_config(data: bytes) -> set[tuple[str, str]] | None:
    """The `(section.key, value)` pairs of a config file, or None if it cannot be read."""
    try:
        config = ConfigFile.from_file(io.BytesIO(data), expand_includes=False)
    except ValueError:
        return None
    return {
        (os.fsdecode(b".".join((*section, key))), os.fsdecode(value))
        for section in config.sections()
        for key, value in config.items(section)
    }


def folder_ignorer(root: Path) -> Callable[[str], bool]:
    """Tells whether the `.gitignore` files under `root` ignore a folder."""
    manager = IgnoreFiles(str(root))
    return lambda name: bool(manager.is_ignored(name + "/"))


def _index_of(folder: Path) -> Path | None:
    git = folder / ".git"
    if git.is_file():
        git = folder / git.read_text(errors="replace").removeprefix("gitdir:").strip()
    return git / "index" if os.path.isfile(git / "index") else None


@lru_cache(maxsize=16)
def _tracked(index: Path, *_version: int) -> frozenset[bytes]:
    try:
        with index.open("rb") as file:
            return frozenset(entry.name for entry in read_index(file))
    except Exception:  # with a damaged index nothing counts as tracked, which masks the most
        return frozenset()


@lru_cache(maxsize=16)
def _tracked_folders(index: Path, *version: int) -> frozenset[bytes]:
    folders: set[bytes] = set()
    for name in _tracked(index, *version):
        folder, _, file = name.rpartition(b"/")
        while folder and folder not in folders and file not in (b".gitkeep", b".gitignore"):
            folders.add(folder)
            folder = folder.rpartition(b"/")[0]
    return frozenset(folders)
