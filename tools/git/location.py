"""Where a workspace's repository is, found from files alone.

A command can write any file in the workspace, and a repository that is found here is shown to
later commands. So a file that points outside counts only if the other side points back.
"""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tools.git import index
from tools.git.settings import read_config, read_small_file

_MANAGED_WORKSPACES = "workspaces"  # the folder for them in Helix's data
_NO_PROJECTS = tuple(map(Path, ("/etc", "/tmp", "/usr", "/usr/local", "/var")))


@dataclass(frozen=True)
class Repository:
    """All paths are absolute, with links followed."""

    top: Path  # the work tree
    git_dir: Path  # holds this work tree's HEAD and index
    common_dir: Path  # holds objects, refs and config. Differs only for a linked worktree
    prefix: str = ""  # the workspace's path in the work tree, such as "services/api"

    def name_of(self, name: str) -> str:
        """A path in the workspace, as the repository knows it."""
        return f"{self.prefix}/{name}" if self.prefix else name


def find_repository(root: Path, helix_home: Path | None = None) -> Repository | None:
    """The repository that the folder `root` is the top of, or a part of.

    Pass `helix_home` if the repository will be shown to a command.
    """
    root = _real(root)
    found = repository_at(root) if os.path.lexists(root / ".git") else _above(root)
    if found and helix_home and not found.common_dir.is_relative_to(root):
        return None if _is_helix_data(found.common_dir, helix_home) else found
    return found


def repository_at(folder: Path) -> Repository | None:
    """The repository that the `.git` in `folder` stands for. Parent folders are not searched."""
    dot_git = folder / ".git"
    if not os.path.lexists(dot_git):
        return None
    folder = _real(folder)
    git_dir = _real(dot_git) if os.path.islink(dot_git) else folder / ".git"
    if os.path.isfile(dot_git):
        git_dir = _named_in(dot_git, b"gitdir:")
    if not os.path.isfile(git_dir / "HEAD"):
        return None
    top = _configured_top(git_dir)
    if git_dir == folder / ".git" and top and top in folder.parents:
        return Repository(top, git_dir, git_dir, str(folder.relative_to(top)))
    if common_dir := _common_dir(git_dir, folder):
        return Repository(folder, git_dir, common_dir)
    if git_dir.is_relative_to(folder) or top == folder:
        return Repository(folder, git_dir, git_dir)
    return None


def _above(root: Path) -> Repository | None:
    """A folder that merely lies under someone's repository, as under dotfiles, is no part of it."""
    folder = next((folder for folder in root.parents if os.path.lexists(folder / ".git")), None)
    found = repository_at(folder) if folder else None
    if found is None or _real(Path.home()).is_relative_to(found.top) or found.top in _NO_PROJECTS:
        return None
    if found.git_dir.stat().st_uid not in (os.getuid(), root.stat().st_uid):
        return None  # anyone can create /tmp/.git
    prefix = str(root.relative_to(found.top))
    if not index.lists_files_in(found.git_dir, prefix):
        return None
    return Repository(found.top, found.git_dir, found.common_dir, prefix)


def _common_dir(git_dir: Path, top: Path) -> Path | None:
    """The main git folder, if `git_dir` is its record of a linked worktree at `top`."""
    common_dir = git_dir.parent.parent
    confirmed = (
        git_dir.parent.name == "worktrees"
        and _named_in(git_dir / "commondir") == common_dir
        and _named_in(git_dir / "gitdir") == top / ".git"
    )
    return common_dir if confirmed else None


def _configured_top(git_dir: Path) -> Path | None:
    value = _setting(git_dir, "core.worktree")
    return _real(git_dir / value) if value else None


def _setting(git_dir: Path, key: str) -> str:
    own, shared = (
        _parse(read_small_file(git_dir / name)) for name in ("config.worktree", "config")
    )
    return own.get(key) or shared.get(key, "")


@lru_cache(maxsize=64)
def _parse(config: bytes) -> dict[str, str]:
    return {key.lower(): value for key, value in sorted(read_config(config) or ())}


def _is_helix_data(folder: Path, helix_home: Path) -> bool:
    managed = helix_home / _MANAGED_WORKSPACES
    return folder.is_relative_to(helix_home) and managed not in folder.parent.parents


def _named_in(file: Path, label: bytes = b"") -> Path:
    """The path that a file holds, which may be relative to the file."""
    return _real(file.parent / os.fsdecode(read_small_file(file).removeprefix(label).strip()))


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except ValueError:  # it holds a null byte
        return Path(os.devnull)
