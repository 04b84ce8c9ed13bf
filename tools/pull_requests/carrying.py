"""Giving a new draft the changes of its conversation's pull request, which the folder lacks."""

from tools.changes.model import ChangeSet
from tools.context import Context
from tools.drafts import merging
from tools.drafts.conflicts import to_resolve


def fit(change_set: str, context: Context) -> tuple[str, list[str]]:
    """Return the change set for the draft, and sentences on its conflicts.

    `context` is the new draft's, whose files may have moved on since the request was made.
    """
    merged = merging.merge(ChangeSet.load(context.blobs, change_set), context)
    resolving, sentences = to_resolve(merged.conflicts, context)
    changes = [*merged.changes.changes, *resolving.changes]
    stored = merging.with_missing_folders(changes, context.root).store(context.blobs)
    context.blobs.settle()
    return stored, sentences
