"""Fitting a draft's changes onto the workspace's folder, which may have moved on."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from tools.changes.model import (
    UNDO_LIMIT,
    Change,
    ChangeSet,
    Entry,
    Kind,
    is_folder,
    look,
    same,
)
from tools.context import Context
from tools.core.text import storable
from tools.drafts import renames
from tools.drafts.three_way import MergedText, has_conflict_markers, merge_text
from tools.workspace.names import is_cache

_LARGEST_MERGED = 20_000_000


@dataclass(frozen=True)
class Merge:
    changes: ChangeSet  # against the folder as it is now, without the conflicts
    # For each conflict: the folder's version, and the draft's with markers where there can be any.
    conflicts: ChangeSet
    combined: tuple[str, ...]  # the files that hold both the draft's edits and newer ones


def merge(own: ChangeSet, context: Context) -> Merge:
    """`own` are the draft's changes since its start. `context` is the workspace's."""
    merger = _Merger(context)
    followed = {change.path: change for change in renames.with_the_folders_edits(own, context)}
    merger.combined.update(name for name, change in followed.items() if change.after)
    for change in reversed(own.changes):  # what a folder holds is settled before the folder
        context.checkpoint()
        merger.add(followed.get(change.path, change))
    merger.give_up_what_has_no_folder()
    fitted = with_missing_folders(merger.changes.values(), context.root)
    return Merge(fitted, _sorted(merger.conflicts.values()), tuple(sorted(merger.combined)))


@dataclass
class _Merger:
    context: Context
    changes: dict[str, Change] = field(default_factory=dict)
    conflicts: dict[str, Change] = field(default_factory=dict)
    combined: set[str] = field(default_factory=set)

    def add(self, change: Change) -> None:
        name, start = change.path, change.before
        # The file gets the time of the merge, so that build tools notice it.
        draft = change.after and change.after.undated
        folder = self._in_the_folder(name, start)
        wanted = Change(name, folder, draft, change.role)
        if same(folder, draft) or (
            is_folder(folder) and is_folder(draft) and not same(folder, start)
        ):
            return
        if is_folder(folder) and not is_folder(draft) and not self._will_be_empty(name):
            if draft or not is_folder(start):  # a folder that the draft only removed can stay
                self.conflicts[name] = wanted
        elif same(folder, start) or (is_folder(folder) and is_folder(start)):
            self.changes[name] = wanted
        elif not (folder is None and is_folder(start) and is_folder(draft)):
            self._combine(start, wanted)
        if name in self.changes and self._is_unresolved(self.changes[name]):
            self.conflicts[name] = self.changes.pop(name)
            self.combined.discard(name)

    def give_up_what_has_no_folder(self) -> None:
        """A new file conflicts if one of its folders is now a file or a link."""
        in_the_folder = cache(self._in_the_folder)
        for name, change in list(self.changes.items()):
            for parent in map(str, Path(name).parents[:-1]):
                planned = self.changes.get(parent)
                there = planned.after if planned else in_the_folder(parent, None)
                if change.after and there and not is_folder(there):
                    self.conflicts[name] = self.changes.pop(name)
                    break

    def _combine(self, start: Entry | None, wanted: Change) -> None:
        """Both the draft and the folder have changed this path."""
        name, folder, draft = wanted.path, wanted.before, wanted.after
        self.conflicts[name] = wanted
        if not (folder and draft and folder.kind is draft.kind is Kind.FILE):
            return
        mode = folder.mode if start and draft.mode == start.mode else draft.mode
        if start and start.content == folder.content:
            merged = replace(draft, mode=mode)
        elif draft.content in (folder.content, start and start.content):
            merged = replace(folder, mode=mode, mtime_ns=0)
        elif text := self._merge_text(name, start, draft, folder):
            merged = Entry(Kind.FILE, mode, self.context.blobs.put(text.data), len(text.data))
            if not text.is_clean:
                self.conflicts[name] = replace(wanted, after=merged)
                return
        else:
            return
        del self.conflicts[name]
        if not same(folder, merged):
            self.changes[name] = replace(wanted, after=merged)
            self.combined.add(name)

    def _merge_text(
        self, name: str, start: Entry | None, draft: Entry, folder: Entry
    ) -> MergedText | None:
        # Conflict markers would carry a secret file's values into the draft.
        if self.context.workspace_paths.is_secret(name):
            return None
        texts = [text_of(each, self.context) if each else b"" for each in (start, draft, folder)]
        readable = [text for text in texts if text is not None]
        return merge_text(*readable) if len(readable) == len(texts) else None

    def _is_unresolved(self, wanted: Change) -> bool:
        """Whether the draft still has the markers that an earlier review put there."""
        draft, folder = text_of(wanted.after, self.context), wanted.before
        if not (draft and has_conflict_markers(draft)):
            return False
        return not has_conflict_markers(text_of(folder, self.context) or b"")

    def _in_the_folder(self, name: str, start: Entry | None) -> Entry | None:
        """Return what the folder has at a path, and keep its content."""
        path = self.context.root / name
        entry = look(path) if os.path.realpath(path.parent) == str(path.parent) else None
        if entry is None or entry.kind is not Kind.FILE:
            return entry
        if entry.size > UNDO_LIMIT or (start and not start.restorable and start.is_at(path)):
            return entry
        return replace(entry, content=self.context.blobs.put_file(path))

    def _will_be_empty(self, folder: str) -> bool:
        inside = (f"{folder}/{name}" for name in os.listdir(self.context.root / folder))
        return all(
            is_cache(name) or (name in self.changes and self.changes[name].after is None)
            for name in inside
        )


def text_of(entry: Entry | None, context: Context) -> bytes | None:
    """Return None for anything but a stored file that is small enough to merge."""
    if entry and entry.kind is Kind.FILE and entry.restorable and entry.size <= _LARGEST_MERGED:
        return context.blobs.read(entry.content)
    return None


def with_missing_folders(changes: Iterable[Change], root: Path) -> ChangeSet:
    """Add the folders that new files need, and that neither `root` nor the changes have."""
    by_path = {change.path: change for change in changes}
    for change in list(by_path.values()):
        for parent in map(str, Path(change.path).parents[:-1] if change.after else ()):
            if parent in by_path or os.path.lexists(root / parent):
                break
            by_path[parent] = Change(parent, None, Entry(Kind.FOLDER, 0o755), change.role)
    return _sorted(by_path.values())


def only(changes: ChangeSet, paths: Collection[str]) -> ChangeSet:
    """Keep the changes that a preview lists under these paths, with the folders that they need.

    The two paths of a renamed file go together.
    """
    wanted = {path.rstrip("/") for path in paths}
    names = {change.path for change in changes.changes if storable(change.path) in wanted}
    created = {change.path for change in changes.changes if change.before is None}
    for old, new in changes.renames().items():
        if new in created and names & {old, new}:
            names |= {old, new}
    by_path = {change.path: change for change in changes.changes}
    emptied = {n for n in names if is_folder(by_path[n].before) and not is_folder(by_path[n].after)}
    names |= {name for name in by_path if emptied.intersection(_parents(name))}
    others = {
        p for name in by_path.keys() - names for p in _parents(name) if _is_leaf(by_path[name])
    }
    for parent in {parent for name in names for parent in _parents(name)} & by_path.keys():
        if by_path[parent].after or parent not in others:
            names.add(parent)
    return _sorted(by_path[name] for name in names)


def without(changes: ChangeSet, taken: ChangeSet) -> ChangeSet:
    names = {change.path for change in taken.changes}
    return ChangeSet(tuple(change for change in changes.changes if change.path not in names))


def _is_leaf(change: Change) -> bool:
    return not is_folder(change.after or change.before)


def _parents(name: str) -> list[str]:
    return [str(parent) for parent in Path(name).parents[:-1]]


def _sorted(changes: Iterable[Change]) -> ChangeSet:
    return ChangeSet(tuple(sorted(changes, key=lambda change: change.path)))
