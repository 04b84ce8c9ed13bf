"""Recording what something changes in the real workspace, even if Helix dies meanwhile."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from tools.changes import git_summary, unsigned
from tools.changes.capture import git_in_place
from tools.changes.capture.mirror import Mirror, Scan, Stamp, as_scan, differing, scan, sum_up
from tools.changes.collect import Version, collect, snapshot
from tools.changes.model import ChangeSet
from tools.context import Context
from tools.core.tree import replace_file
from tools.git.names import GIT_OBJECT, IN_GIT, as_record
from tools.git.records import Sides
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
    git_in_place.forget(context)
    files = scan(context.root)
    ignored = _Ignored(ignored_folders(context.root))
    kept = {
        name: stamp
        for name, stamp in files.items()
        if not (folder := ignored.folder_of(name, files)) or _tells_of_git(name, folder, stamp)
        if stamp.size <= _LARGEST_KEPT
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
    # A background process may be changing these very files.
    read = partial(snapshot, context=context) if context.shared_loopback else Version.at
    changes = collect(_mirror(context).remembered(listed, before, after, read), context)
    started = _note(context).stat().st_mtime
    not_signed = unsigned.in_workspace(summed, before, context.root, started)
    if in_git := _name_commits(summed, before, after, context):
        summed = {name: folder for name, folder in summed.items() if not IN_GIT.search(folder)}
    outside = git_in_place.finish(context)
    return ChangeSet(
        tuple(sorted((*changes.changes, *outside.changes), key=lambda change: change.path)),
        unrecorded=(*outside.unrecorded, *in_git, *sum_up(summed, before, after)),
        unsigned=(*not_signed, *outside.unsigned),
    )


def _tells_of_git(name: str, ignored_folder: str, stamp: Stamp) -> bool:
    """Git's refs and index are not recorded, but what became of them is put into words."""
    if not IN_GIT.search(ignored_folder) or GIT_OBJECT.search(name):
        return False
    return stamp.is_folder or as_record(name) is not None


def _name_commits(summed: dict[str, str], before: Scan, after: Scan, context: Context) -> list[str]:
    earlier = _mirror(context).folder
    changed = {
        name: Sides(
            earlier / name if name in before else None,
            context.root / name if name in after else None,
        )
        for name, folder in summed.items()
        if IN_GIT.search(folder) and not (after.get(name) or before[name]).is_folder
    }
    return git_summary.of_files(changed, context)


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
