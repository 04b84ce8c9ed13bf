"""What differs in a draft from its start.

Which paths differ is found by looking at the copy, so nothing can change there unnoticed. What a
path held at the start comes from the first change set that touched it. Otherwise it comes from the
draft's kept originals, or from the workspace, if that still has the very same file.
"""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from tools.changes.collect import Touch, Version, collect, snapshot
from tools.changes.model import MODE_BITS, Change, ChangeSet, Entry, Kind, PathRole, look, same
from tools.context import Context
from tools.core.blobs import Blobs
from tools.drafts.folder import DraftFolder, Stamps
from tools.git import repository


@dataclass(frozen=True)
class Applied:
    """A change set that was applied to a draft."""

    change_set: str
    stands: bool = True  # false if it was undone
    # It brought in the workspace's newer versions, which are the start of those paths from then on.
    rebases: bool = False


@dataclass(frozen=True)
class History:
    """All that is known to have been applied to a draft, in order."""

    applied: Sequence[Applied]

    def net(self, blobs: Blobs) -> ChangeSet:
        """Return each path that was ever touched, with its start and its last known state.

        An approved call may have written outside the draft, which is no part of it.
        """
        net: dict[str, Change] = {}
        unrecorded: list[str] = []
        for each in self.applied:
            changes = ChangeSet.load(blobs, each.change_set)
            unrecorded += changes.unrecorded
            for change in (c for c in changes.changes if not os.path.isabs(c.path)):
                known = net.get(change.path, replace(change, after=change.before))
                before = change.before if each.rebases and each.stands else known.before
                after = change.after if each.stands else known.after
                # A later, harmless edit of git's config does not take back an earlier one.
                role = known.role if known.role is PathRole.HOOK else change.role
                net[change.path] = Change(change.path, before, after, role)
        kept = (net[name] for name in sorted(net) if net[name].role is not PathRole.CACHE)
        return ChangeSet(tuple(kept), tuple(unrecorded))


@dataclass(frozen=True)
class DraftChanges:
    files: ChangeSet  # what can leave the draft
    hooks: ChangeSet  # git's hooks, and config that runs a program
    dependency_folders: tuple[str, ...]  # those in which something changed


def changes_in(
    draft: DraftFolder, history: History, context: Context, *, is_live: bool = False
) -> DraftChanges:
    """`context` is the draft's. A draft is live if a process may change it during the look."""
    known = history.net(context.blobs)
    starts = {change.path: change.before for change in known.changes}
    then, now = draft.stamps_at_start(), draft.stamps_now()
    differing = {name for name in then.keys() | now.keys() if then.get(name) != now.get(name)}
    keepers = folders_that_keep(starts, draft)
    committed = _committed_among_packages(keepers, context)
    recorded = {name for name, keeper in keepers.items() if not keeper} | committed
    present = now.keys() | {name for name in committed if _is_reached_directly(context.root / name)}
    in_git = draft.originals_in_git.contents((differing & then.keys()) - starts.keys())
    places = (draft.originals, context.workspace_paths.seen_at)
    touches = []
    for name in (differing | recorded) - set(draft.start.secrets):
        context.checkpoint()
        before = (
            _stored(starts[name], context)
            if name in starts
            else _at_start(name, then, places, in_git.get(name))
        )
        after = None
        if name in present:
            path = context.root / name
            after = snapshot(path, context) if is_live else Version.at(path)
        touches.append(Touch(name, before, after))
    files = [change for change in collect(touches, context).changes if change.role.listed]
    changed = [change for change in known.changes if not same(change.before, change.after)]
    installed = [change for change in changed if change.path not in committed]
    return DraftChanges(
        files=ChangeSet(tuple(change for change in files if change.role is not PathRole.HOOK)),
        hooks=ChangeSet(tuple(change for change in changed if change.role is PathRole.HOOK)),
        dependency_folders=_dependency_folders(installed, known.unrecorded, draft),
    )


def folder_that_keeps(name: str, draft: DraftFolder) -> str:
    """Return the folder of git or of packages that holds a path, or "" if there is none."""
    return folders_that_keep([name], draft)[name]


def folders_that_keep(names: Iterable[str], draft: DraftFolder) -> dict[str, str]:
    """The same for many paths, of which each folder is looked at only once."""
    stays = cache(draft.stays_in_the_draft)
    keepers = {}
    for name in names:
        ways = accumulate(name.split("/"), lambda folder, inner: f"{folder}/{inner}")
        keepers[name] = next(filter(stays, ways), "")
    return keepers


def _committed_among_packages(keepers: Mapping[str, str], context: Context) -> set[str]:
    """Whatever its folder is called, a file that someone committed is the project's own."""
    root = context.workspace_paths.seen_at
    folders = {each for each in set(keepers.values()) if os.path.basename(each) not in ("", ".git")}
    tracked = {folder for folder in folders if repository.tracks_files_in(root, folder)}
    return {
        n for n, folder in keepers.items() if folder in tracked and repository.is_tracked(root, n)
    }


def _is_reached_directly(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


def _dependency_folders(
    changed: Sequence[Change], unrecorded: Sequence[str], draft: DraftFolder
) -> tuple[str, ...]:
    summed_up = (sentence.rpartition(" changed in ")[2].rstrip("/") for sentence in unrecorded)
    folders = set(folders_that_keep((*(c.path for c in changed), *summed_up), draft).values())
    return tuple(
        sorted(f for f in folders if os.path.basename(f) not in ("", ".git", "__pycache__"))
    )


def _stored(entry: Entry | None, context: Context) -> Version | None:
    if entry is None:
        return None
    has_content = entry.kind is Kind.FILE and entry.restorable
    return Version(entry, context.blobs.path(entry.content) if has_content else None)


def _at_start(
    name: str, then: Stamps, places: Sequence[Path], in_git: Path | None
) -> Version | None:
    """For a path that changed without a change set, as a database does."""
    if name not in then:
        return None
    mode, size, mtime_ns = then[name]
    if stat.S_ISDIR(mode):
        return Version(Entry(Kind.FOLDER, mode & MODE_BITS), None)
    for original in (place / name for place in places):
        if look(original):
            status = original.lstat()
            if (status.st_mode, status.st_size, status.st_mtime_ns) == then[name]:
                return Version.at(original)
    return Version(Entry(Kind.FILE, mode & MODE_BITS, "", size, mtime_ns), in_git)
