"""Giving a draft git repositories of its own.

Whatever the workspace is (a plain clone, a linked worktree, a submodule or a subfolder), the draft
gets a whole `.git` folder in its root, and so does each submodule in it. None of them leads back.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from tools.core.allowance import Checkpoint
from tools.core.files import copy_tree, size_of
from tools.drafts.folder import DraftFolder, StartOfRepository
from tools.git import repository
from tools.git.location import Repository, find_repository
from tools.git.neutral import neutral_git
from tools.git.settings import quoted
from tools.workspace.paths import WorkspacePaths

# What belongs to other checkouts, or would lead back to the original.
_NOT_COPIED = {"worktrees", "modules", "commondir", "gitdir", "locked", "index.lock"}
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


def copy(found: Repository, draft: DraftFolder, folder: str, checkpoint: Checkpoint) -> None:
    git_dir = draft.tree / folder / ".git"
    if found.git_dir != found.common_dir:
        of_the_main_checkout = set(os.listdir(found.common_dir)) - _SHARED_BY_WORKTREES
        without = {*of_the_main_checkout, "logs/HEAD", "info/sparse-checkout"}
        copy_tree(found.common_dir, git_dir, without, checkpoint)
    copy_tree(found.git_dir, git_dir, _NOT_COPIED, checkpoint)
    _adjust_config(git_dir, found)
    if found.prefix:
        _hide_what_is_outside(git_dir / "index", found)


def note_start(found: Repository, draft: DraftFolder, folder: str) -> StartOfRepository:
    """Note the commit and the settings of a copied repository, before any command can change it."""
    git_dir = draft.tree / folder / ".git"
    start = StartOfRepository(folder, found.prefix, repository.head_of(git_dir.parent))
    for name in _KEPT_AS_SETTINGS:
        if (git_dir / name).is_file():
            kept = draft.settings_of(start) / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(git_dir / name, kept)
    return start


def _adjust_config(git_dir: Path, found: Repository) -> None:
    # A copy has other inodes, and git would otherwise read every file again at each `git status`.
    settings = ["checkStat = minimal", "trustctime = false"]
    if found.git_dir != found.top / ".git" or found.prefix:
        to_the_top = "/".join([".."] * (1 + len(Path(found.prefix).parts)))
        settings += ["bare = false", f"worktree = {to_the_top}"]
    added = "\n[core]\n" + "".join(f"\t{setting}\n" for setting in settings)
    if found.prefix:  # `find_repository` cannot tell this from the draft's own path
        added += f"[helix]\n\tprefix = {quoted(found.prefix)}\n"
    for file in (git_dir / "config", git_dir / "config.worktree"):
        if file.is_file():
            text = file.read_bytes()
            file.unlink()  # it may be a link to the original's
            file.write_bytes(text + os.fsencode(added))


def _hide_what_is_outside(index: Path, found: Repository) -> None:
    """Keep git from taking the repository's other files, which the draft lacks, for deleted."""
    with neutral_git(index=index, objects=found.common_dir / "objects") as git:
        tracked = git("ls-files", "-z").split(b"\0")[:-1]
        inside = os.fsencode(f"{found.prefix}/")
        outside = b"".join(name + b"\0" for name in tracked if not name.startswith(inside))
        git("update-index", "--skip-worktree", "-z", "--stdin", input=outside)
