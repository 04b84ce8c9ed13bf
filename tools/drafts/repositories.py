"""Giving a draft git repositories of its own.

Whatever the workspace is (a plain clone, a linked worktree, a submodule or a subfolder), the draft
gets a whole `.git` folder in its root, and so does each submodule in it. None of them leads back.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tools.context import Context
from tools.core.allowance import Checkpoint
from tools.core.errors import ToolError
from tools.core.files import copy_tree, size_of
from tools.core.tree import remove, replace_file
from tools.drafts.folder import DraftFolder, StartOfRepository
from tools.git import repository, siblings
from tools.git.location import Repository, find_repository
from tools.git.neutral import neutral_git
from tools.launch import outer_repository
from tools.workspace.paths import WorkspacePaths

# What belongs to other checkouts, or would lead back to the original.
_NOT_COPIED = {"worktrees", "modules", "commondir", "gitdir", "locked"}
_SHARED_BY_WORKTREES = {"objects", "refs", "packed-refs", "config", "info", "hooks", "lfs"}
_SHARED_BY_WORKTREES |= {"shallow", "logs", "rr-cache"}
_KEPT_AS_SETTINGS = ("config", "config.worktree", "shallow", "info/attributes", "info/exclude")


def find(workspace_paths: WorkspacePaths, folders: Iterable[str]) -> dict[str, Repository]:
    """Return the workspace's own repository, and those of the folders that have a `.git`."""
    root, home = workspace_paths.root, workspace_paths.helix_home
    found = {folder: find_repository(root / folder, home) for folder in sorted({"", *folders})}
    return {folder: each for folder, each in found.items() if each and not (folder and each.prefix)}


def size(found: Repository, checkpoint: Checkpoint) -> int:
    return size_of(found.common_dir, _NOT_COPIED, checkpoint)


def copy(found: Repository, draft: DraftFolder, folder: str, context: Context) -> None:
    git_dir = draft.tree / folder / ".git"
    if found.git_dir != found.common_dir:
        of_the_main_checkout = set(os.listdir(found.common_dir)) - _SHARED_BY_WORKTREES
        without = {*of_the_main_checkout, "objects", "logs/HEAD", "info/sparse-checkout"}
        copy_tree(found.common_dir, git_dir, without, context.checkpoint)
    copy_tree(found.git_dir, git_dir, {*_NOT_COPIED, "objects"}, context.checkpoint)
    # Objects come last, so that a commit which someone makes meanwhile is whole or absent.
    copy_tree(found.common_dir / "objects", git_dir / "objects", (), context.checkpoint)
    for lock in (*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock")):
        remove(lock)  # of a git that was at work in the folder
    _adjust_config(git_dir, found)
    if found.prefix:
        siblings.mark(git_dir / "index", found)
        _copy_surroundings(found, draft, context)


def note_start(found: Repository, draft: DraftFolder, folder: str) -> StartOfRepository:
    """Note the commit and the settings of a copied repository, before any command can change it."""
    git_dir = draft.tree / folder / ".git"
    tips = sorted(set(repository.refs_in(git_dir).values()))
    commit, branch = repository.head_of(git_dir.parent), repository.branch_in(git_dir)
    fetched = repository.fetched_branches(git_dir)
    start = StartOfRepository(folder, found.prefix, commit, tips, branch, fetched)
    for name in _KEPT_AS_SETTINGS:
        if (git_dir / name).is_file():
            kept = draft.settings_of(start) / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(git_dir / name, kept)
    return start


def _adjust_config(git_dir: Path, found: Repository) -> None:
    # A copy has other inodes, and git would otherwise read every file again at each `git status`.
    settings = {"core.checkStat": "minimal", "core.trustctime": "false"}
    if found.git_dir != found.top / ".git" or found.prefix:
        to_the_top = "/".join([".."] * (1 + len(Path(found.prefix).parts)))
        settings |= {"core.bare": "false", "core.worktree": to_the_top}
    for file in (git_dir / "config", git_dir / "config.worktree"):
        if file.is_file():
            replace_file(file, file.read_bytes())  # it may have been a link to the original's
            with suppress(ToolError), neutral_git() as git:  # a draft needs no working git
                for key, value in settings.items():
                    git("config", f"--file={file}", "--replace-all", key, value)


def _copy_surroundings(found: Repository, draft: DraftFolder, context: Context) -> None:
    """Give a subfolder's git the files above it that it reads, and a way down from the top."""
    for path in outer_repository.gits_files(found, context):
        kept = draft.top / path.relative_to(found.top)
        if not kept.is_relative_to(draft.tree):
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, kept)
    (draft.top / ".git").write_bytes(os.fsencode(f"gitdir: {found.prefix}/.git\n"))
