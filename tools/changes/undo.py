"""Several change sets as one, and the change set that takes them back."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tools.changes.apply import conflicts
from tools.changes.model import Change, ChangeSet, PathRole, is_folder, look, same
from tools.git.names import GIT_DIR, GIT_OBJECT
from tools.workspace.names import is_cache

_REFS_FOLDER = re.compile(GIT_DIR + "(logs/)?refs/")
_TERRAFORM_STATE = re.compile(r"\.tfstate(\.[^/]*)?$|(^|/)terraform\.tfstate\.d(/|$)")


@dataclass(frozen=True)
class Reversal:
    changes: ChangeSet
    conflicts: tuple[str, ...]  # paths with later edits, which applying would overwrite
    cannot: tuple[str, ...]  # what stays as it is, and why


def combine(sets: Iterable[ChangeSet]) -> tuple[ChangeSet, set[str]]:
    """The net effect of change sets applied in order, and the paths edited between two."""
    net: dict[str, Change] = {}
    interleaved = set()
    unrecorded: list[str] = []
    unsigned: list[str] = []
    for changes in sets:
        unrecorded += changes.unrecorded
        unsigned += changes.unsigned
        for change in changes.changes:
            first = net.get(change.path)
            if first and change.role is not PathRole.CACHE and not same(first.after, change.before):
                interleaved.add(change.path)
            net[change.path] = replace(change, before=first.before) if first else change
    kept = (net[name] for name in sorted(net) if not same(net[name].before, net[name].after))
    return ChangeSet(tuple(kept), tuple(unrecorded), tuple(unsigned)), interleaved


def reverse(sets: Iterable[ChangeSet], root: Path, undone: Iterable[ChangeSet] = ()) -> Reversal:
    """Work out how to take `sets` back. `undone` are the run's change sets already taken back."""
    done, interleaved = combine(sets)
    cannot = [f"{note}: not recorded" for note in done.unrecorded]
    new_repositories = tuple(
        c.path + "/" for c in done.changes if c.before is None and c.path.endswith(".git")
    )
    back = []
    for change in _with_folders_left_by(undone, done.changes, root):
        if change.role is PathRole.CACHE:
            continue
        if change.before and not change.before.restorable:
            cannot.append(f"{change.path}: too large to have been kept")
        elif _TERRAFORM_STATE.search(change.path):
            if not is_folder(change.after or change.before):
                cannot.append(
                    f"{change.path}: Terraform's record of what exists, which undo does not change"
                )
        elif not _may_be_needed(change, new_repositories):
            # The restored file gets the time of the undo, so that build tools notice it.
            before = change.before and change.before.undated
            back.append(Change(change.path, change.after, before, change.role))
    back = _sparing_occupied_folders(back, root, cannot)
    # What is already back is no conflict, so an undo that was cut off can simply be repeated.
    edited = interleaved | set(conflicts(back, root, resuming=True))
    return Reversal(ChangeSet(tuple(back)), tuple(sorted(edited)), tuple(cannot))


def _with_folders_left_by(
    undone: Iterable[ChangeSet], changes: Sequence[Change], root: Path
) -> list[Change]:
    """Add the folders that an earlier undo had to leave because they held these files."""
    parents = {os.path.dirname(change.path) for change in changes}
    holders = parents | {str(folder) for parent in parents for folder in Path(parent).parents}
    left = {
        change.path: change
        for earlier in undone
        for change in earlier.changes
        if change.before is None and is_folder(change.after) and change.path in holders
        if is_folder(look(root / change.path))
    }
    by_path = left | {change.path: change for change in changes}
    return [by_path[path] for path in sorted(by_path)]


def _may_be_needed(change: Change, new_repositories: tuple[str, ...]) -> bool:
    """Whether this is a git object that the run added, and that the undo should leave.

    A tag or branch made since may point at such an object, and keeping it does no harm.
    """
    added_object = change.before is None and GIT_OBJECT.search(change.path)
    return bool(added_object) and not change.path.startswith(new_repositories)


def _sparing_occupied_folders(back: list[Change], root: Path, cannot: list[str]) -> list[Change]:
    """A folder that the run made stays if someone has put files or branches of their own in it."""
    going = {change.path for change in back if change.after is None}
    kept = []
    for change in reversed(back):
        goes = change.after is None and is_folder(change.before)
        may_be_shared = goes and (change.role.listed or _REFS_FOLDER.search(change.path))
        if may_be_shared and is_folder(look(root / change.path)):
            inside = (f"{change.path}/{name}" for name in os.listdir(root / change.path))
            if any(name not in going and not is_cache(name) for name in inside):
                going.remove(change.path)
                if change.role.listed:
                    cannot.append(f"{change.path}/: holds files that were added since")
                continue
        kept.append(change)
    return kept[::-1]
