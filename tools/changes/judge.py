"""The risk of a change set: a call is judged by what it did."""

from collections.abc import Collection, Mapping

from tools.changes.databases import database_of
from tools.changes.model import UNDO_LIMIT, Change, ChangeSet, Kind, Role, is_folder
from tools.context import Context
from tools.risk import Finding, Risk
from tools.shell.reading import Nature
from tools.text import count, size, some, storable


def judge(
    changes: ChangeSet, context: Context, natures: Collection[Nature] = (Nature.ACTION,)
) -> tuple[Finding, ...]:
    """`natures` are those of the parts of the command that made the changes."""
    real = [change for change in changes.changes if change.role is not Role.CACHE]
    if not real:
        return (Finding(Risk.SAFE, "changes only caches"),)
    doing = set(natures) - {Nature.READ}
    return tuple(_dangers(changes, context, doing)) or (_plain(real, doing),)


def lost_files(changes: ChangeSet, created: Mapping[str, str]) -> list[str]:
    """Files that are deleted or emptied, other than moved ones and those that the run made."""
    renames = changes.renames()
    names = {change.path for change in changes.changes}
    return [
        change.path
        for change in changes.changes
        if change.role is Role.SOURCE
        and _loses_content(change)
        and change.path not in renames
        and not _is_own(change, created)
        # Closing a database folds its log into it.
        and not (database_of(change.path) != change.path and database_of(change.path) in names)
    ]


def own_files(changes: ChangeSet, created: Mapping[str, str]) -> dict[str, str]:
    """The files in a change set that hold nothing but the run's own work, with their hashes."""
    by_path = {change.path: change for change in changes.changes}
    origins = {new: by_path[old] for old, new in changes.renames().items()}
    return {
        storable(path): storable(change.after.content)
        for path, change in by_path.items()
        if change.after and change.role is Role.SOURCE and not is_folder(change.after)
        if (origin := origins.get(path, change)).before is None or _is_own(origin, created)
    }


def _is_own(change: Change, created: Mapping[str, str]) -> bool:
    """Not if someone else has written to it since."""
    content = change.before and storable(change.before.content)
    return bool(content) and created.get(storable(change.path)) == content


def _loses_content(change: Change) -> bool:
    before, after = change.before, change.after
    if before is None or is_folder(before):
        return False
    if after is None or (before.kind is Kind.FILE and after.kind is not Kind.FILE):
        return True
    return after.kind is Kind.FILE and after.size == 0 < before.size


def _dangers(changes: ChangeSet, context: Context, doing: set[Nature]) -> list[Finding]:
    existing = [c for c in changes.changes if c.before and not is_folder(c.before)]
    # `git switch` and `git stash` remove only what git keeps.
    lost = [] if doing == {Nature.SHELVE} else lost_files(changes, context.created)
    secret = [c.path for c in existing if c.role.listed and context.territory.is_secret(c.path)]
    hooks = [change.path for change in changes.changes if change.role is Role.HOOK]
    history = [c.path for c in existing if c.after is None and f"/{c.path}".endswith("/.git/HEAD")]
    replaced = sum(change.before.size for change in existing if change.before)
    reasons = [
        lost and f"deletes or empties {count(len(lost), 'file')}: {some(lost)}",
        secret and f"changes a secret file: {some(secret)}",
        hooks and f"changes what git runs by itself: {some(hooks)}",
        history and f"deletes a git repository: {some([p.removesuffix('/HEAD') for p in history])}",
        replaced > UNDO_LIMIT and f"replaces {size(replaced)}, and so cannot be undone",
    ]
    return [Finding(Risk.DESTRUCTIVE, reason) for reason in reasons if isinstance(reason, str)]


def _plain(real: list[Change], doing: set[Nature]) -> Finding:
    roles = {change.role for change in real}
    if doing == {Nature.FORMAT} and roles <= {Role.SOURCE, Role.BUILD}:
        return Finding(Risk.SAFE, "only formats files")
    leftovers = all(c.role is Role.BUILD or (is_folder(c.after) and not c.before) for c in real)
    if Nature.TEST in doing and doing <= {Nature.TEST, Nature.FORMAT} and leftovers:
        return Finding(Risk.SAFE, "runs tests, which leave only reports and build output")
    listed = [change for change in real if change.role.listed]
    files = [c.path for c in listed if not is_folder(c.after or c.before)]
    if files:
        return Finding(Risk.WRITE, f"changes {count(len(files), 'file')}: {some(files)}")
    if listed:
        return Finding(Risk.WRITE, f"changes folders: {some([change.path for change in listed])}")
    return Finding(Risk.WRITE, "changes git's own records")
