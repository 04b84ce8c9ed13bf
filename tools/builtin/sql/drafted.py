"""Recording what a query does to an SQLite file in a draft.

A draft is rewound, forked and restored from its change sets, so such a query needs one too.
"""

from collections.abc import Mapping
from dataclasses import replace

from tools.changes.collect import Touch, Version, collect
from tools.changes.model import ChangeSet, Kind, look
from tools.context import Context
from tools.workspace.paths import Zone

_LARGEST_KEPT = 100_000_000


def keep(context: Context, database: str) -> dict[str, Version | None]:
    """Store the database's files as they are. Empty unless it is a small one in a draft."""
    place = context.workspace_paths.locate(database)
    if context.workspace_paths.origin is None or place.zone is not Zone.WORKSPACE:
        return {}
    found = {name: look(context.root / name) for name in (place.name, f"{place.name}-wal")}
    if any(entry and entry.size > _LARGEST_KEPT for entry in found.values()):
        return {}
    kept: dict[str, Version | None] = dict.fromkeys(found)
    for name, entry in found.items():
        if entry and entry.kind is Kind.FILE:
            sha = context.blobs.put_file(context.root / name)
            kept[name] = Version(replace(entry, content=sha), context.blobs.path(sha))
    return kept


def changes_since(kept: Mapping[str, Version | None], context: Context) -> ChangeSet:
    touches = [Touch(name, was, Version.at(context.root / name)) for name, was in kept.items()]
    return collect(touches, context) if touches else ChangeSet()
