"""Recording what something changes in the real workspace, even if Helix dies meanwhile."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from tools.changes import unsigned
from tools.changes.capture.mirror import Mirror, Scan, as_scan, differing, scan, sum_up
from tools.changes.collect import collect
from tools.changes.model import ChangeSet
from tools.context import Context
from tools.core.tree import replace_file
from tools.workspace.ignored import ignored_folders
from tools.workspace.names import is_cache

T = TypeVar("T")
# Larger files are noticed when they change, but no earlier version is kept.
_LARGEST_KEPT = 20_000_000


@dataclass(frozen=True)
class _Start:
    """The workspace just before a call. The mirror holds the contents."""

    call: str
    files: Scan
    ignored: list[str]  # the outermost folders that are only summed up


def recording(context: Context, work: Callable[[], T]) -> tuple[T, ChangeSet]:
    """Call `work`, and return its result with what changed in the workspace meanwhile."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    _note(context).unlink(missing_ok=True)
    files = scan(context.root)
    ignored = _Ignored(ignored_folders(context.root))
    kept = {
        name: stamp
        for name, stamp in files.items()
        if not ignored.folder_of(name, files) and stamp.size <= _LARGEST_KEPT
    }
    _mirror(context).refresh(kept, context.checkpoint)
    start = _Start(context.idempotency_key, files, ignored.found)
    replace_file(_note(context), json.dumps(vars(start)).encode())
    return work(), _changes_since(start, context)


def recorded_so_far(context: Context) -> ChangeSet:
    """What a call changed before a crash cut it off. It is empty if the call had not begun."""
    try:
        stored = json.loads(_note(context).read_bytes())
    except (FileNotFoundError, ValueError):
        return ChangeSet()
    if stored["call"] != context.idempotency_key:
        return ChangeSet()
    start = _Start(stored["call"], as_scan(stored["files"]), stored["ignored"])
    return _changes_since(start, context)


def _note(context: Context) -> Path:
    return context.scratch / "before.json"


def _mirror(context: Context) -> Mirror:
    return Mirror(context.root, context.scratch / "before")


def _changes_since(start: _Start, context: Context) -> ChangeSet:
    before, after = start.files, scan(context.root)
    ignored_then = _Ignored(set(start.ignored).__contains__)
    # A scaffold brings its own `.gitignore`, so what is new is judged by the rules as they are now.
    ignored_now = _Ignored(ignored_folders(context.root))
    listed, summed = [], {}
    for name in differing(before, after):
        rules, tree = (ignored_then, before) if name in before else (ignored_now, after)
        if folder := rules.folder_of(name, tree):
            if not is_cache(name):
                summed[name] = folder
        else:
            listed.append(name)
    changes = collect(_mirror(context).remembered(listed, before, after), context)
    started = _note(context).stat().st_mtime
    not_signed = unsigned.in_workspace(summed, before, context.root, started)
    changes = replace(changes, unsigned=not_signed)
    return replace(changes, unrecorded=sum_up(summed, before, after))


class _Ignored:
    """Finds the outermost ignored folder that holds a path, or that is the path itself."""

    def __init__(self, is_ignored: Callable[[str], bool]) -> None:
        self.is_ignored = is_ignored
        self.known = {"": ""}

    @property
    def found(self) -> list[str]:
        return sorted(set(self.known.values()) - {""})

    def folder_of(self, name: str, tree: Scan) -> str:
        return self._of(name if tree[name].is_folder else name.rpartition("/")[0])

    def _of(self, folder: str) -> str:
        if folder not in self.known:
            outer = self._of(folder.rpartition("/")[0])
            self.known[folder] = outer or (folder if self.is_ignored(folder) else "")
        return self.known[folder]
