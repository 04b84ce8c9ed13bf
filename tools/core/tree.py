"""Walking and removing folders, and replacing files."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_BULK_FOLDERS = frozenset(
    {".git", "node_modules", ".venv", ".tox", ".nox", "site-packages", "__pycache__"}
)
# A file system's clock is coarse. A file that changed this recently may change again and keep the
# same time.
SETTLED_NS = 50_000_000

Prune = Callable[[str], bool]


def is_bulk(name: str) -> bool:
    """Whether a folder holds git's internals or installed packages, which no one wrote here."""
    return name.rpartition("/")[2] in _BULK_FOLDERS


def walk(
    root: Path, start: str = "", prune: Prune | None = None
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield everything under `root/start`, with its path in `root`. Links are not followed.

    A pruned folder is yielded but not entered. A folder is entered only after it was yielded.
    """
    pending = [start]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        for entry in entries:
            name = f"{folder}/{entry.name}" if folder else entry.name
            yield name, entry
            if entry.is_dir(follow_symlinks=False) and not (prune and prune(name)):
                pending.append(name)


def remove(path: Path) -> None:
    """Remove whatever is at `path`, even folders that a command made unreadable."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    folders = [str(path)]
    for _, entry in walk(path):
        with suppress(FileNotFoundError):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, stat.S_IRWXU)
                folders.append(entry.path)
            else:
                os.unlink(entry.path)
    for folder in reversed(folders):
        with suppress(FileNotFoundError):
            os.rmdir(folder)


def replace_file(path: Path, data: bytes) -> None:
    """A reader, or a process that comes after a crash, finds either the old data or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with open(descriptor, "wb") as file:
        file.write(data)
    os.replace(draft, path)
