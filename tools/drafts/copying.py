"""Making a draft: copying the workspace, or another draft."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from tools.changes.apply import overwrite
from tools.changes.model import Change, ChangeSet, PathRole
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.files import copy_tree, size_of
from tools.core.text import size
from tools.core.tree import is_bulk, walk
from tools.drafts import git_programs, repositories
from tools.drafts.folder import DraftFolder, Start
from tools.git import repository
from tools.git.location import Repository, repository_at

_FREE_AFTERWARDS = 200_000_000
_HOW_TO_LEAVE_OUT = (
    "An owner can name large folders under “Folders left out of drafts” in the workspace's "
    "settings (`draft_excludes`)."
)


@dataclass(frozen=True)
class CopyPlan:
    secrets: tuple[str, ...]
    left_out: tuple[str, ...]
    repositories: Mapping[str, Repository]  # by their folders in the workspace
    size: int = 0

    @property
    def not_copied(self) -> set[str]:
        """Git's folders are copied apart, as they may lie outside the workspace."""
        gits = (os.path.join(folder, ".git") for folder in ("", *self.repositories))
        return {*self.secrets, *self.left_out, *gits}


def require_possible(context: Context, leave_out: Sequence[str], largest: int) -> None:
    """A quicker `plan_copy`, which does not search the folder. It raises the same errors."""
    own = repositories.find(context.workspace_paths, ())
    _measured(CopyPlan((), _real_folders(context.root, leave_out), own), context, largest)


def plan_copy(context: Context, leave_out: Sequence[str], largest: int) -> CopyPlan:
    """`context` is the workspace's own. Raises ToolError if a draft cannot be made."""
    root = context.root
    left_out = _real_folders(root, leave_out)
    inside = tuple(f"{name}/" for name in left_out)
    tree = {
        folder: listing
        for folder, listing in context.secret_files.tree.items()
        if not f"{folder}/".startswith(inside)
    }
    secrets = tuple(
        name
        for listing in tree.values()
        for name in listing.secrets
        if not (root / name).is_symlink() and not repository.is_tracked(root, name)
    )
    with_git = [folder for folder, listing in tree.items() if ".git" in listing.names]
    found = repositories.find(context.workspace_paths, with_git)
    return _measured(CopyPlan(secrets, left_out, found), context, largest)


def _measured(plan: CopyPlan, context: Context, largest: int) -> CopyPlan:
    if not context.sandbox.works:
        raise ToolError(f"A draft needs the sandbox. {context.sandbox.problem}")
    needed = size_of(context.root, plan.not_copied, context.checkpoint)
    needed += sum(repositories.size(r, context.checkpoint) for r in plan.repositories.values())
    if needed > largest:
        raise ToolError(
            f"The workspace holds {size(needed)}, and a draft may have at most {size(largest)}. "
            f"{_HOW_TO_LEAVE_OUT}"
        )
    require_room(context.workspace_paths.helix_home, needed)
    return replace(plan, size=needed)


def require_room(helix_home: Path, needed: int) -> None:
    free = shutil.disk_usage(helix_home).free
    if needed + _FREE_AFTERWARDS > free:
        raise ToolError(
            f"A draft needs {size(needed)}, and the disk of Helix's data has only {size(free)} "
            f"free. Discard other drafts, or make room. {_HOW_TO_LEAVE_OUT}"
        )


class OtherTree(Protocol):
    def write(self, root: Path, tree: Path, not_copied: Collection[str]) -> None:
        """Write repositories and their files into `tree`, in the place of those in `root`."""


def copy_workspace(
    draft: DraftFolder,
    plan: CopyPlan,
    context: Context,
    known: ChangeSet,
    instead: OtherTree | None = None,
) -> None:
    """Copy the workspace. The paths of `known` then get the state that it ends with.

    That is how a draft begins with changes: after a restore, a fork, or a merge of only some files.
    Hold the workspace's lock, so that no change set is half in the copy.
    """
    if instead:
        plan = _write_other_tree(draft, plan, context, instead)
    else:
        _copy_files(draft, plan, context)
    for name in plan.left_out:
        (draft.tree / name).mkdir(parents=True, exist_ok=True)
    for name in plan.secrets:
        (draft.tree / name).touch()
    changes = [change for change in _repeatable(known) if change.path not in plan.secrets]
    in_git = {change.path: change.before for change in changes if change.role is PathRole.GIT}
    overwrite(in_git, draft.tree, context.blobs)
    starts = [repositories.note_start(found, draft, at) for at, found in plan.repositories.items()]
    overwrite({change.path: change.after for change in changes}, draft.tree, context.blobs)
    draft.note_stamps()
    git_programs.note(draft, starts)
    draft.mark_as_ready(Start(plan.secrets, plan.left_out, tuple(starts), plan.size))


def copy_draft(source: DraftFolder, draft: DraftFolder, context: Context, known: ChangeSet) -> None:
    """Like `copy_workspace`, from another draft. The caller holds that draft's lock."""
    require_room(context.workspace_paths.helix_home, source.start.size)
    draft.begin()
    copy_tree(source.path, draft.path, {"start.json", "cache"}, context.checkpoint)
    entries = {change.path: change.after for change in _repeatable(known)}
    overwrite(entries, draft.tree, context.blobs)
    draft.mark_as_ready(source.start)


def _copy_files(draft: DraftFolder, plan: CopyPlan, context: Context) -> None:
    own = plan.repositories.get("")
    draft.begin(own.prefix if own else "")
    copy_tree(context.root, draft.tree, plan.not_copied, context.checkpoint)
    for folder, found in plan.repositories.items():
        repositories.copy(found, draft, folder, context)


def _write_other_tree(
    draft: DraftFolder, plan: CopyPlan, context: Context, other: OtherTree
) -> CopyPlan:
    """Return the plan as it fits that tree, which may have other folders than the workspace."""
    draft.begin()
    tree = draft.tree
    other.write(context.root, tree, plan.not_copied)
    with_git = (os.path.dirname(n) for n, _ in walk(tree, prune=is_bulk) if Path(n).name == ".git")
    found = {folder: repository_at(tree / folder) for folder in with_git}
    secrets = (name for name in plan.secrets if not os.path.lexists(tree / name))
    return replace(
        plan,
        secrets=tuple(n for n in secrets if _real_folders(tree, [os.path.dirname(n)])),
        left_out=tuple(n for n in plan.left_out if _can_be_a_folder(tree / n)),
        repositories={folder: each for folder, each in sorted(found.items()) if each},
    )


def _can_be_a_folder(path: Path) -> bool:
    is_blocked = any(way.is_file() for way in (path, *path.parents))
    return not is_blocked and os.path.realpath(path) == str(path)


def _repeatable(known: ChangeSet) -> list[Change]:
    """Leave out the changes that could leave git without objects that it needs."""
    git_is_recorded = not any(".git/" in sentence for sentence in known.unrecorded)
    changes = []
    for change in known.changes:
        if change.role is PathRole.GIT and not git_is_recorded:
            continue
        if change.role is PathRole.GIT and _is_in_an_object_store(change.path):
            kept = change.after or change.before
            changes += [Change(change.path, kept, kept, change.role)] if kept else []
        else:
            changes.append(change)
    return changes


def _is_in_an_object_store(name: str) -> bool:
    return "/objects/" in f"{name}/"


def _real_folders(root: Path, names: Sequence[str]) -> tuple[str, ...]:
    paths = {name: root / name for name in names}
    return tuple(n for n, p in paths.items() if p.is_dir() and os.path.realpath(p) == str(p))
