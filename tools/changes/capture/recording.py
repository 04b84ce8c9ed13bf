"""Recording what something changes in the real workspace, even if Helix dies meanwhile."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from tools.changes import git_summary, unsigned
from tools.changes.capture import git_in_place
from tools.changes.capture.git_originals import LARGEST_KEPT, GitOriginals
from tools.changes.capture.mirror import Mirror
from tools.changes.capture.notes import read_note, write_note
from tools.changes.capture.scans import Scan, Stamp, Tree, differing, path_in
from tools.changes.collect import Touch, Version, collect, snapshot
from tools.changes.model import MODE_BITS, ChangeSet, Entry, Kind, look
from tools.context import Context
from tools.core.text import count
from tools.git.names import GIT_OBJECT, IN_GIT, as_record
from tools.git.records import Sides
from tools.workspace.ignored import ignored_folders
from tools.workspace.names import is_cache

T = TypeVar("T")


@dataclass(frozen=True)
class _Start:
    """The workspace just before a call. Git's objects and the mirror hold the contents."""

    files: Tree
    ignored: list[str]  # the outermost folders that are only summed up
    time: float


def recording(context: Context, work: Callable[[], T]) -> tuple[T, ChangeSet]:
    """Call `work`, and return its result with what changed in the workspace meanwhile."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    for note in (_note(context), _note_of_the_release(context)):
        note.unlink(missing_ok=True)
    git_in_place.forget(context)
    files = Tree.scan(context.root, Tree.of_names(context.secret_files.tree))
    rest = _other_than(_in_git(context).keep(files, context), files)
    ignored = _Ignored(ignored_folders(context.root))
    to_copy = {
        name: stamp
        for name, stamp in rest.items()
        if not (folder := ignored.folder_of(name, rest)) or _tells_of_git(name, folder)
        if stamp.size <= LARGEST_KEPT and not stamp.is_folder
    }
    _mirror(context).refresh(Tree.of(to_copy), context.checkpoint)
    write_note(_note(context), (context.idempotency_key, files.folders, ignored.found))
    start = _Start(files, ignored.found, _note(context).stat().st_mtime)
    return work(), _changes_since(start, context)


def recorded_so_far(context: Context) -> ChangeSet:
    """What a call changed before a crash cut it off. It is empty if the call had not begun."""
    try:
        if (note := _note(context)).exists():
            call, folders, ignored = read_note(note)
            files = Tree(folders)
        else:
            stored = json.loads((note := _note_of_the_release(context)).read_bytes())
            call, files, ignored = stored["call"], Tree.of(stored["files"]), stored["ignored"]
    except (FileNotFoundError, ValueError):
        return ChangeSet()
    if call != context.idempotency_key:
        return ChangeSet()
    return _changes_since(_Start(files, ignored, note.stat().st_mtime), context)


def _note(context: Context) -> Path:
    return context.scratch / "before.note"


def _note_of_the_release(context: Context) -> Path:
    """Where release 0.1.0 noted the files, by their paths."""
    return context.scratch / "before.json"


def _mirror(context: Context) -> Mirror:
    return Mirror(context.root, context.scratch / "before")


def _in_git(context: Context) -> GitOriginals:
    return GitOriginals(context.scratch / "before-in-git")


def _other_than(kept: Collection[str], files: Tree) -> Scan:
    """All but the kept files and the folders that lead to them."""
    ways: set[str] = set()
    for folder in {name.rpartition("/")[0] for name in kept}:
        while folder and folder not in ways:
            ways.add(folder)
            folder = folder.rpartition("/")[0]
    return {
        path: Stamp(*numbers[:4])
        for folder, entries in files.folders.items()
        for name, numbers in entries.items()
        if (path := path_in(folder, name)) not in kept and path not in ways
    }


def _changes_since(start: _Start, context: Context) -> ChangeSet:
    now = Tree.scan(context.root, start.files)
    folders = start.files.folders_unlike(now)
    before, after = start.files.stamps(folders), now.stamps(folders)
    listed, summed = _listed_and_summed(before, after, start.ignored, context.root)
    changes = collect(_touches(listed, before, after, context), context)
    of_git = start.files.stamps(name for name in start.files.folders if ".git" in name)
    not_signed = unsigned.in_workspace(summed, of_git, context.root, start.time)
    if in_git := _name_commits(summed, before, after, context):
        summed = {name: folder for name, folder in summed.items() if not IN_GIT.search(folder)}
    outside = git_in_place.finish(context)
    return ChangeSet(
        tuple(sorted((*changes.changes, *outside.changes), key=lambda change: change.path)),
        unrecorded=(*outside.unrecorded, *in_git, *_sum_up(summed, before, after)),
        unsigned=(*not_signed, *outside.unsigned),
    )


def _listed_and_summed(
    before: Scan, after: Scan, ignored: list[str], root: Path
) -> tuple[list[str], dict[str, str]]:
    """The changed paths to record, and those in ignored folders, each with its folder."""
    ignored_then = _Ignored(set(ignored).__contains__)
    # A scaffold brings its own `.gitignore`, so what is new is judged by the rules as they are now.
    ignored_now = _Ignored(ignored_folders(root))
    listed, summed = [], {}
    for name in differing(before, after):
        rules, tree = (ignored_then, before) if name in before else (ignored_now, after)
        if not (folder := rules.folder_of(name, tree)):
            listed.append(name)
        elif not is_cache(name) and not _was_only_linked(name, before.get(name), after.get(name)):
            summed[name] = folder
    return listed, summed


def _was_only_linked(name: str, before: Stamp | None, after: Stamp | None) -> bool:
    """Keeping one of git's objects by a hard link changes its ctime, and nothing else."""
    return bool(before and after and before[:3] == after[:3] and GIT_OBJECT.search(name))


def _touches(names: list[str], before: Scan, after: Scan, context: Context) -> Iterator[Touch]:
    in_git = _in_git(context).contents([name for name in names if name in before])
    copies = _mirror(context).folder
    # A background process may be changing these very files.
    is_live = context.processes and context.processes.shared_loopback()
    read = partial(snapshot, context=context) if is_live else Version.at
    for name in names:
        old = _earlier(before[name], in_git.get(name, copies / name)) if name in before else None
        yield Touch(name, old, read(context.root / name) if name in after else None)


def _earlier(stamp: Stamp, kept: Path) -> Version:
    """The version that had this stamp, with the content that was kept at `kept`, if any."""
    if stamp.is_folder:
        return Version(Entry(Kind.FOLDER, stamp.mode & MODE_BITS), None)
    found = look(kept)
    if found and found.kind is Kind.LINK:
        return Version(found, kept)
    entry = Entry(Kind.FILE, stamp.mode & MODE_BITS, "", stamp.size, stamp.mtime_ns)
    # The size differs if a power cut came before the content was on disk.
    is_whole = found is not None and found.kind is Kind.FILE and found.size == stamp.size
    return Version(entry, kept if is_whole else None)


def _sum_up(folders: dict[str, str], before: Scan, after: Scan) -> tuple[str, ...]:
    """One sentence for each ignored folder. `folders` maps a changed path to its folder."""
    files = Counter(
        folder
        for name, folder in folders.items()
        if not (after.get(name) or before[name]).is_folder
    )
    return tuple(
        f"{count(number, 'file')} changed in {folder}/" for folder, number in sorted(files.items())
    )


def _tells_of_git(name: str, ignored_folder: str) -> bool:
    """Git's refs and index are not recorded, but what became of them is put into words."""
    if not IN_GIT.search(ignored_folder) or GIT_OBJECT.search(name):
        return False
    return as_record(name) is not None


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
