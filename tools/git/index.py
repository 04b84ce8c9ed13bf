"""What a repository's index holds."""

import hashlib
import io
import os
from functools import lru_cache
from pathlib import Path

from dulwich.index import read_index

_NAME_LENGTH_BITS = 0x0FFF
_PLACEHOLDERS = (b".gitkeep", b".gitignore")

Version = tuple[int, int]


def lists_file(git_dir: Path, name: str) -> bool:
    index = git_dir / "index"
    return os.fsencode(name) in _files(index, _version(index))


def lists_files_in(git_dir: Path, folder: str, *, placeholders: bool = True) -> bool:
    """`placeholders` counts the files that are only there to make git keep a folder."""
    index = git_dir / "index"
    return os.fsencode(folder) in _folders(index, _version(index), placeholders)


def meaning(data: bytes) -> str:
    """A hash of what an index stages, without the file times that it caches. Empty if unread."""
    try:
        entries = [
            (e.name, e.mode, e.sha, e.flags & ~_NAME_LENGTH_BITS, e.extended_flags)
            for e in read_index(io.BytesIO(data))
        ]
    except Exception:  # dulwich raises all sorts for a damaged file
        return ""
    return hashlib.sha256(repr(entries).encode()).hexdigest()


def _version(index: Path) -> Version | None:
    try:
        status = index.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


@lru_cache(maxsize=16)
def _files(index: Path, version: Version | None) -> frozenset[bytes]:
    if version is None or not index.is_file():
        return frozenset()
    try:
        with index.open("rb") as file:
            return frozenset(entry.name for entry in read_index(file))
    except Exception:  # with a damaged index nothing counts as tracked, which masks the most
        return frozenset()


@lru_cache(maxsize=32)
def _folders(index: Path, version: Version | None, placeholders: bool) -> frozenset[bytes]:
    folders: set[bytes] = set()
    for name in _files(index, version):
        folder, _, file = name.rpartition(b"/")
        while folder and folder not in folders and (placeholders or file not in _PLACEHOLDERS):
            folders.add(folder)
            folder = folder.rpartition(b"/")[0]
    return frozenset(folders)
