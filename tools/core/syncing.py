"""Writing files so that they survive a power cut.

Waiting for the disk after each file costs many times more than writing it. So a batch of files is
written first, each is handed to the disk at once, and only then is each one synced.
"""

import ctypes
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BATCH = 64  # each file of a batch stays open until it is synced
_CHUNK = 64 * 1024
_SYNC_FILE_RANGE_WRITE = 2
_sync_file_range = ctypes.CDLL(None).sync_file_range
_sync_file_range.argtypes = (ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint)


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def chunks_of(path: str | Path) -> Iterator[bytes]:
    """Read a file in pieces. For a small file, `open` alone would cost more than all of this."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        while chunk := os.read(descriptor, _CHUNK):
            yield chunk
    finally:
        os.close(descriptor)


def write_out(descriptor: int, chunks: Iterable[bytes]) -> None:
    """Write a file, and have the disk begin to store it. Only `os.fsync` says that it has."""
    for chunk in chunks:
        while chunk:
            chunk = chunk[os.write(descriptor, chunk) :]
    _sync_file_range(descriptor, 0, 0, _SYNC_FILE_RANGE_WRITE)


def sync_folder(folder: str | Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
