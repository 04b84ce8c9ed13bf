"""SQLite databases in a change set: a file and its `-wal` and `-shm` are one thing."""

import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tools.changes.model import Change, Entry, Kind, place_of
from tools.core.blobs import Blobs, hash_file

_SIDECARS = ("-wal", "-shm")
_MAGIC = b"SQLite format 3\0"
_SMALLEST = 512  # a database has at least one page


def database_of(name: str) -> str:
    """The name of the database that `name` would be a part of."""
    return name[:-4] if name.endswith(_SIDECARS) else name


def is_database(path: str | Path) -> bool:
    with suppress(OSError):
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size >= _SMALLEST:
            with open(path, "rb", buffering=0) as file:
                return file.read(len(_MAGIC)) == _MAGIC
    return False


def without_mere_reads(changes: list[Change], root: Path, blobs: Blobs) -> list[Change]:
    """Drop databases whose content is the same: even a SELECT rewrites one in WAL mode."""
    by_name = {change.path: change for change in changes}

    def content(name: str, *, after: bool) -> Path | None:
        if name not in by_name:
            return root / name if (root / name).is_file() else None
        entry: Entry | None = by_name[name].after if after else by_name[name].before
        kept = entry is not None and entry.kind is Kind.FILE and entry.restorable
        return blobs.path(entry.content) if entry and kept else None

    unchanged = set()
    for name in {database_of(name) for name in by_name if name.endswith(_SIDECARS)}:
        before, after = (
            _settled(content(name, after=side), content(name + "-wal", after=side))
            for side in (False, True)
        )
        if before and before == after:
            unchanged.add(name)
    return [change for change in changes if database_of(change.path) not in unchanged]


def unforeseen_logs(changes: Iterable[Change], root: Path) -> list[str]:
    """The databases whose write-ahead log holds commits that the change set does not include."""
    names = {change.path for change in changes}
    return [
        name
        for name in sorted(names)
        if name + "-wal" not in names
        and os.access(log := place_of(name + "-wal", root), os.F_OK)  # the cheapest way to ask
        and os.path.isfile(log)
        and os.path.getsize(log)
        and is_database(root / name)
    ]


def open_elsewhere(changes: Iterable[Change], root: Path) -> list[str]:
    """The databases that some process has open. Replacing one would split or corrupt it."""
    names = {database_of(change.path) for change in changes if change.before or change.after}
    databases = {str(root / name): name for name in names if is_database(place_of(name, root))}
    found = set()
    for process in psutil.process_iter() if databases else ():
        with suppress(psutil.Error):
            found |= {
                databases[file.path] for file in process.open_files() if file.path in databases
            }
    return sorted(found)


def _settled(database: Path | None, log: Path | None) -> str:
    """The hash of a database with its log folded in; empty if it is not one."""
    if database is None or not is_database(database):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(database, Path(folder, "db")))
        if log:
            shutil.copyfile(log, Path(folder, "db-wal"))
        try:
            with closing(sqlite3.connect(copy)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        except sqlite3.Error:
            return ""
        return hash_file(copy)
