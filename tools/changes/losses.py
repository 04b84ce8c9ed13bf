"""Which files a change set loses, and which hold nothing but the run's own work."""

from collections.abc import Mapping
from pathlib import PurePath

from tools.changes.databases import database_of
from tools.changes.model import NOT_OWN, Change, ChangeSet, Kind, PathRole, is_folder
from tools.core.text import storable
from tools.workspace.names import is_cache


def lost_files(changes: ChangeSet, created: Mapping[str, str]) -> list[str]:
    """The files that are deleted, emptied or replaced by a move, except those that the run made."""
    # People clear cache folders without looking, so a move into one counts as a loss.
    renames = {old: new for old, new in changes.renames().items() if not _in_a_cache(new)}
    # In `mv a b; echo new > a` nothing is deleted, and yet `a` has replaced `b`.
    departed = {c.before.content for c in changes.changes if c.before and c.before.size}
    moved_onto = {c.path for c in changes.changes if c.after and c.after.content in departed}
    targets = set(renames.values()) | moved_onto
    names = {change.path for change in changes.changes}
    arrivals = {c.after.content for c in changes.changes if c.after and c.role is PathRole.SOURCE}
    return [
        change.path
        for change in changes.changes
        if change.role is PathRole.SOURCE and change.path not in renames
        if _loses_content(change) or (change.path in targets and _is_displaced(change, arrivals))
        if not is_own(change, created)
        # Closing a database folds its log into it.
        if not (database_of(change.path) != change.path and database_of(change.path) in names)
    ]


def own_files(changes: ChangeSet, created: Mapping[str, str]) -> dict[str, str]:
    """What a change set adds to the record of the run's own files: a hash for each path.

    The path of someone else's file that it removes gets NOT_OWN, because the file may come back,
    as it does from a stash.
    """
    by_path = {change.path: change for change in changes.changes}
    origins = {new: by_path[old] for old, new in changes.renames().items()}
    from_a_stash = uses_stash(changes)
    marks = {}
    for path, change in by_path.items():
        if change.role not in (PathRole.SOURCE, PathRole.BUILD) or is_folder(
            change.after or change.before
        ):
            continue
        name = storable(path)
        origin = origins.get(path, change)
        is_new = origin.before is None and not from_a_stash and created.get(name) != NOT_OWN
        if change.after and (is_new or is_own(origin, created)):
            marks[name] = storable(change.after.content)
        elif path in origins or (change.after is None and not is_own(change, created)):
            marks[name] = NOT_OWN
    return marks


def uses_stash(changes: ChangeSet) -> bool:
    in_git = (change.path for change in changes.changes if change.role is PathRole.GIT)
    return any(path.endswith("/logs/refs/stash") for path in in_git)


def is_own(change: Change, created: Mapping[str, str]) -> bool:
    """Whether the run made the file that it changes, and nobody else has written to it since."""
    content = change.before and storable(change.before.content)
    return bool(content) and created.get(storable(change.path)) == content


def _in_a_cache(name: str) -> bool:
    return any(is_cache(str(folder)) for folder in PurePath(name).parents)


def _loses_content(change: Change) -> bool:
    before, after = change.before, change.after
    if before is None or is_folder(before):
        return False
    if after is None or (before.kind is Kind.FILE and after.kind is not Kind.FILE):
        return True
    return after.kind is Kind.FILE and after.size == 0 < before.size


def _is_displaced(target: Change, arrivals: set[str]) -> bool:
    """Whether a move onto this file loses its content.

    In `mv b c; mv a b` it does not, because the old `b` is still there as `c`.
    """
    before = target.before
    if before is None or before.kind is not Kind.FILE or not before.size:
        return False
    return not before.restorable or before.content not in arrivals
