"""What a repository's index holds."""

import hashlib
import io
import os
import struct
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from dulwich.index import read_index

_NAME_LENGTH_BITS = 0x0FFF
_PLACEHOLDERS = (b".gitkeep", b".gitignore")

_HEADER = struct.Struct(">4sII")
# Two times in seconds and nanoseconds, the inode, the size, the object's id, and flags.
_ENTRY = struct.Struct(">4I4xI12xI20sH")
_HAS_MORE_FLAGS = 0x4000
_SECOND_NS = 1_000_000_000

Version = tuple[int, int]
Fields = tuple[Any, ...]  # of one entry, in the order of `_ENTRY`


def lists_file(git_dir: Path, name: str) -> bool:
    index = git_dir / "index"
    return os.fsencode(name) in _files(index, _version(index))


def lists_files_in(git_dir: Path, folder: str, *, placeholders: bool = True) -> bool:
    """`placeholders` counts the files that are only there to make git keep a folder."""
    index = git_dir / "index"
    return os.fsencode(folder) in _folders(index, _version(index), placeholders)


def count(data: bytes) -> int:
    """How many entries an index has. Raises ValueError if it is none."""
    if len(data) < _HEADER.size or not data.startswith(b"DIRC"):
        raise ValueError("This is not an index.")
    return int(_HEADER.unpack_from(data)[2])


def entries(data: bytes) -> Iterator[tuple[bytes, Fields]]:
    """Each entry's path and fields. Raises ValueError if the index is damaged.

    Dulwich takes several times as long, which is seconds for a large repository.
    """
    number, name, at = count(data), b"", _HEADER.size
    shares_prefixes = _HEADER.unpack_from(data)[1] == 4
    try:
        for _ in range(number):
            fields = _ENTRY.unpack_from(data, at)
            start = at + _ENTRY.size + (2 if fields[-1] & _HAS_MORE_FLAGS else 0)
            if shares_prefixes:
                dropped, start = _number_at(data, start)
                end = data.index(0, start)
                name, at = name[: len(name) - dropped] + data[start:end], end + 1
            else:
                end = data.index(0, start)
                name, at = data[start:end], at + (end - at + 8) // 8 * 8
            yield name, fields
    except (struct.error, IndexError):
        raise ValueError("The index ends too early.") from None


def stamp_in(fields: Fields) -> tuple[int, int, int, int]:
    """The size, mtime, ctime and inode that the file had when git last read it."""
    ctime, ctime_ns, mtime, mtime_ns, inode, size, _, _ = fields
    return size, mtime * _SECOND_NS + mtime_ns, ctime * _SECOND_NS + ctime_ns, inode


def object_in(fields: Fields) -> str:
    return bytes.hex(fields[6])


def _number_at(data: bytes, at: int) -> tuple[int, int]:
    """A number in git's form of varying length, and the place after it."""
    number = data[at] & 0x7F
    while data[at] & 0x80 and number < len(data):
        at += 1
        number = (number + 1) << 7 | data[at] & 0x7F
    return number, at + 1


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
        return frozenset(name for name, _ in entries(index.read_bytes()))
    except (OSError, ValueError):  # then nothing counts as tracked, which masks the most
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
