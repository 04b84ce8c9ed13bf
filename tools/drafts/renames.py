"""Following a file that one side moved and the other side edited, as git's merges do."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from tools.changes.model import Change, ChangeSet, Entry, Kind, look, same
from tools.context import Context
from tools.core.blobs import hash_file
from tools.core.tree import walk
from tools.drafts.folder import DraftFolder
from tools.git import repository


def as_the_folder_names_them(
    own: ChangeSet, draft: DraftFolder, context: Context, *, ignored: Collection[str]
) -> ChangeSet:
    """Move each edit of the draft to where the folder now has that file, if it is unchanged there.

    `context` is the workspace's. Where two files have the same content, neither is followed.
    """
    gone: dict[str, list[Change]] = defaultdict(list)
    for change in own.changes:
        if change.path in ignored or not (_has_content(change.before) and change.after):
            continue
        if change.after.kind is Kind.FILE and not os.path.lexists(context.root / change.path):
            assert change.before
            gone[change.before.content].append(change)
    if not gone:
        return own
    sizes = {change.before.size for each in gone.values() for change in each if change.before}
    taken = {*draft.stamps_at_start(), *(change.path for change in own.changes)}
    arrived = _new_files(sizes, taken, draft, context)
    moved = {
        changes[0].path: arrived[content][0]
        for content, changes in gone.items()
        if len(changes) == len(arrived[content]) == 1
    }
    renamed = (replace(change, path=moved.get(change.path, change.path)) for change in own.changes)
    return ChangeSet(tuple(sorted(renamed, key=lambda change: change.path)))


def with_the_folders_edits(own: ChangeSet, context: Context) -> Sequence[Change]:
    """For each file that the draft only moved and the folder has edited, move the edited file.

    Return the changes that take the place of the draft's. `context` is the workspace's.
    """
    by_path = {change.path: change for change in own.changes}
    changes = []
    for old, new in own.renames().items():
        start, arrival, path = by_path[old].before, by_path[new], context.root / old
        is_free = arrival.before is None and not os.path.lexists(context.root / new)
        is_reached = os.path.realpath(path.parent) == str(path.parent)
        if not (is_free and is_reached) or context.workspace_paths.is_secret(old):
            continue
        folder = look(path)
        if not (start and folder and arrival.after and folder.kind is start.kind is Kind.FILE):
            continue
        folder = replace(folder, content=context.blobs.put_file(path))
        if not same(folder, start):
            mode = folder.mode if arrival.after.mode == start.mode else arrival.after.mode
            changes.append(replace(by_path[old], before=folder))
            changes.append(replace(arrival, after=replace(folder, mode=mode)))
    return changes


def _has_content(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FILE and entry.restorable and entry.size > 0


def _new_files(
    sizes: Collection[int], known: Collection[str], draft: DraftFolder, context: Context
) -> dict[str, list[str]]:
    """Return the folder's new files of these sizes, by the hash of their content."""
    is_ignored = repository.folder_ignorer(context.root)

    def is_skipped(name: str) -> bool:
        return draft.stays_in_the_draft(name) or name in draft.start.left_out or is_ignored(name)

    found: dict[str, list[str]] = defaultdict(list)
    for name, entry in walk(context.root, prune=is_skipped):
        context.checkpoint()
        with suppress(OSError):  # the person may be moving files just now
            is_new = name not in known and entry.is_file(follow_symlinks=False)
            if is_new and entry.stat().st_size in sizes:
                found[hash_file(context.root / name)].append(name)
    return found
