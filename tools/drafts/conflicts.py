"""What a draft gets for each of its conflicts, so that the agent can resolve them there.

The agent cannot see the folder. Where git cannot put both versions into one text, the draft gets
the folder's version: an agent can make its own change again, and it cannot make the person's.
"""

from collections import defaultdict
from dataclasses import replace

from tools.changes.model import Change, ChangeSet, is_folder
from tools.context import Context
from tools.core.text import some, storable
from tools.drafts.merging import text_of
from tools.drafts.three_way import has_conflict_markers

_MARKED = "Both sides edited the same lines, so the draft gets conflict markers in {}."
_REPLACED = (
    "The draft gets the folder's newer version of {}, because the two changes cannot be merged as "
    "text. If the draft's change is still wanted, it has to be made again on that version."
)
_GONE = "The folder no longer has {}. Unless the draft drops that too, applying brings it back."
_KEPT = "The draft keeps its own version of {}, which would replace the folder's newer one."


def to_resolve(conflicts: ChangeSet, context: Context) -> tuple[ChangeSet, list[str]]:
    """Return the changes for the draft, from the folder's versions, and sentences about them."""
    changes = []
    names: dict[str, list[str]] = defaultdict(list)
    for change in conflicts.changes:
        context.checkpoint()
        case = _case_of(change, context)
        names[case].append(storable(change.path))
        if case == _REPLACED and change.before:
            changes.append(replace(change, after=replace(change.before, mtime_ns=0)))
        else:
            changes.append(change)
    sentences = [case.format(some(paths, 50)) for case, paths in names.items()]
    return ChangeSet(tuple(changes)), sentences


def _case_of(change: Change, context: Context) -> str:
    folder = change.before
    if has_conflict_markers(text_of(change.after, context) or b""):
        return _MARKED
    if folder is None:
        return _GONE
    if is_folder(folder) or is_folder(change.after) or not folder.restorable:
        return _KEPT
    return _KEPT if context.workspace_paths.is_secret(change.path) else _REPLACED
