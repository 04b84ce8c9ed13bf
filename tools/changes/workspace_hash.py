"""One hash for all that a folder of the workspace holds."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tools.core.blobs import hash_file
from tools.core.tree import SETTLED_NS, is_bulk, walk
from tools.git import repository
from tools.workspace.names import is_cache, is_report


def state_of(root: Path, folder: str = "") -> str:
    """Hash the names, modes and contents of a folder's files, and each repository's commit.

    Untracked caches and test reports are left out. Installed packages count by size and time.
    """
    lines = []
    if not folder and not os.path.lexists(root / ".git") and (head := repository.head_of(root)):
        lines.append(f".git\0{head}")
    for name, entry in walk(root, folder, lambda name: _is_git(name) or is_cache(name)):
        if _is_git(name):
            lines.append(f"{name}\0{repository.head_of(Path(entry.path).parent)}")
        elif not (entry.is_dir(follow_symlinks=False) or _is_incidental(root, name)):
            with suppress(FileNotFoundError):
                lines.append(f"{name}\0{_mark(name, entry)}")
    return hashlib.sha256(os.fsencode("\0".join(sorted(lines)))).hexdigest()


def _is_incidental(root: Path, name: str) -> bool:
    return (is_cache(name) or is_report(name)) and not repository.is_tracked(root, name)


def _is_git(name: str) -> bool:
    return name.rpartition("/")[2] == ".git"


def _mark(name: str, entry: os.DirEntry[str]) -> str:
    status = entry.stat(follow_symlinks=False)
    if entry.is_symlink():
        return f"link {os.readlink(entry.path)}"
    if stat.S_ISREG(status.st_mode) and not any(map(is_bulk, name.split("/")[:-1])):
        settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
        read = _content if settled else _content.__wrapped__
        with suppress(PermissionError):
            content = read(entry.path, status.st_ino, status.st_ctime_ns)
            return f"{status.st_mode & stat.S_IXUSR} {content}"
    return f"{status.st_mode} {status.st_size} {status.st_mtime_ns}"


@lru_cache(maxsize=100_000)
def _content(path: str, *_version: int) -> str:
    return hash_file(Path(path))
