"""Facts about a git repository, read from its files.

Git runs programs that a repository's config names, so it is never started on a repository
outside the sandbox.
"""

import os
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from dulwich.refs import DiskRefsContainer, Ref

from tools.core.tree import SETTLED_NS
from tools.git import index
from tools.git.ignore_files import IgnoreFiles
from tools.git.location import Repository, find_repository
from tools.git.settings import read_small_file


def holding(root: Path, name: str) -> tuple[Repository, str] | None:
    """The nearest repository of a path in the workspace, and the path as that one knows it."""
    folder = name
    while folder := os.path.dirname(folder).rstrip("/"):
        if os.path.lexists(f"{root}/{folder}/.git") and (inner := _found(f"{root}/{folder}")):
            return inner, inner.name_of(name.removeprefix(f"{folder}/"))
    own = _found(str(root))
    return (own, own.name_of(name)) if own else None


def _found(folder: str) -> Repository | None:
    """A change set asks about thousands of paths, so an answer is kept for a moment."""
    try:
        version = os.lstat(f"{folder}/.git").st_ctime_ns
    except OSError:
        version = 0
    return _found_recently(folder, version, time.monotonic_ns() // SETTLED_NS)


@lru_cache(maxsize=16)
def _found_recently(folder: str, _version: int, _moment: int) -> Repository | None:
    return find_repository(Path(folder))


def is_tracked(root: Path, name: str) -> bool:
    found = holding(root, name)
    return found is not None and index.lists_file(found[0].git_dir, found[1])


def tracks_files_in(root: Path, folder: str) -> bool:
    """Not counting those that are only there to make git keep the folder."""
    found = holding(root, folder)
    return found is not None and index.lists_files_in(
        found[0].git_dir, found[1], placeholders=False
    )


def head_of(folder: Path) -> str:
    """The commit that the repository of `folder` is at. Empty if there is none."""
    found = find_repository(folder)
    return commit_of(found) if found else ""


def commit_of(found: Repository) -> str:
    try:
        return DiskRefsContainer(found.common_dir, found.git_dir)[Ref(b"HEAD")].decode()
    except Exception:  # dulwich raises all sorts for a damaged file
        return ""


def refs_in(git_dir: Path) -> dict[str, str]:
    """Each ref's full name, with the object that it points to. Empty if they cannot be read."""
    try:
        refs = DiskRefsContainer(git_dir).as_dict()
        return {os.fsdecode(name): sha.decode() for name, sha in refs.items()}
    except Exception:  # as above
        return {}


def branch_in(git_dir: Path) -> str:
    """The branch that is checked out. Empty if HEAD is detached."""
    return _target_of(git_dir / "HEAD", "refs/heads/")


def default_branch_of(git_dir: Path, remote: str) -> str:
    """The branch that a remote's HEAD named when it was cloned. Empty if that is not known."""
    return _target_of(git_dir / f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/")


def fetched_branches(git_dir: Path) -> dict[str, str]:
    """The commit of each remote-tracking branch, by a name such as `origin/main`."""
    start, refs = "refs/remotes/", refs_in(git_dir).items()
    return {name.removeprefix(start): tip for name, tip in refs if name.startswith(start)}


def _target_of(symbolic_ref: Path, start: str) -> str:
    text = os.fsdecode(read_small_file(symbolic_ref)).strip()
    return text.removeprefix(f"ref: {start}") if text.startswith(f"ref: {start}") else ""


def folder_ignorer(root: Path) -> Callable[[str], bool]:
    """Tells whether the `.gitignore` files in and above `root` ignore a folder in it."""
    found = find_repository(root)
    top = found.top if found and root.is_relative_to(found.top) else root
    manager = IgnoreFiles(str(top))
    return lambda name: bool(manager.is_ignored(f"{root.relative_to(top) / name}/"))
