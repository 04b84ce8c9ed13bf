"""What a command sees of a repository whose git folder lies outside the workspace."""

import os
from itertools import islice
from pathlib import Path

from tools.context import Context
from tools.core.tree import walk
from tools.git import settings, siblings
from tools.git.location import Repository
from tools.sandbox.base import Bind, Blank, Mount
from tools.workspace.paths import WorkspacePaths

# The files in the folders above a subfolder that decide what git does in it.
_GITS_FILES = (".gitignore", ".gitattributes", ".lfsconfig", ".pre-commit-config.yaml")
_MOST_HOOK_FILES = 100


def read_only(repository: Repository, context: Context) -> list[Mount]:
    """The git folder, for a program that is given no layer over it."""
    mounts: list[Mount] = [Bind.in_place(repository.common_dir)]
    if repository.prefix:
        index = repository.git_dir / "index"
        mounts.append(Bind(siblings.marked_copy(index, repository, context.scratch), index))
    return mounts


def top_above(workspace_paths: WorkspacePaths, outer: Repository | None) -> Path | None:
    """The top of the work tree that a command sees, if the workspace is a subfolder of it."""
    if origin := workspace_paths.origin:
        return _top(origin.root, origin.prefix) if origin.prefix else None
    return outer.top if outer and outer.prefix else None


def surroundings(top: Path, context: Context) -> list[Mount]:
    """The work tree around a subfolder. It is empty but for git's own files.

    A draft has its own copies of them.
    """
    workspace_paths = context.workspace_paths
    binds = []
    if origin := workspace_paths.origin:
        copies = walk(_top(context.root, origin.prefix), prune=lambda name: name == origin.prefix)
        binds = [Bind(Path(each.path), top / name) for name, each in copies if each.is_file()]
    elif outer := context.outer_repository:
        binds = [Bind.in_place(path) for path in gits_files(outer, context)]
    return [Blank(top), *binds]


def gits_files(repository: Repository, context: Context) -> list[Path]:
    """The files around a subfolder that git reads."""
    top = repository.top
    paths = [top / ".git"]
    paths += (top / each / name for each in Path(repository.prefix).parents for name in _GITS_FILES)
    paths += _hooks(repository, context.root)
    return [
        path
        for path in paths
        if os.path.realpath(path) == str(path) and os.path.isfile(path)
        if not context.workspace_paths.is_secret(str(path))
    ]


def _top(subfolder: Path, prefix: str) -> Path:
    return subfolder.parents[prefix.count("/")]


def _hooks(repository: Repository, root: Path) -> list[Path]:
    """The files in a folder of hooks that the project keeps in its work tree."""
    own = settings.of_repository(repository.git_dir)
    if not (value := {each.key: each.value for each in own}.get("core.hookspath")):
        return []
    folder = Path(os.path.normpath(repository.top / value))
    if folder.name == "_":  # Husky's hooks there run the scripts one folder up
        folder = folder.parent
    if not folder.is_relative_to(repository.top) or root.is_relative_to(folder):
        return []
    return [folder / name for name, _ in islice(walk(folder), _MOST_HOOK_FILES)]
