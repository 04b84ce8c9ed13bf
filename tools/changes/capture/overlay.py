"""Reading what a command did from the upper folder of an overlay."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from tools.changes.collect import Touch, Version
from tools.changes.model import is_folder
from tools.core.tree import is_bulk, walk
from tools.git.names import GIT_OBJECT
from tools.workspace.listing import Listing


def touches(upper: Path, root: Path) -> Iterator[Touch]:
    # The folders that start empty, because they are new or replace something.
    fresh: set[str] = set()
    # The new folders that replace no real folder. The workspace may have a link in such a place,
    # which must not be followed.
    unbacked: set[str] = set()
    for name, _ in walk(upper):
        parent = name.rpartition("/")[0]
        before = None if parent in unbacked else Version.at(root / name)
        after = Version.at(upper / name)  # None for the character device that marks a deletion
        is_now_folder = after is not None and is_folder(after.entry)
        opaque = is_now_folder and _has(upper / name, "user.overlay.opaque")
        yield Touch(name, before, after, starts_empty=opaque)
        was_folder = before is not None and is_folder(before.entry)
        if after and is_now_folder:
            os.chmod(upper / name, after.entry.mode | stat.S_IRWXU)
            if not was_folder:
                unbacked.add(name)
            elif parent in fresh or opaque:
                fresh.add(name)
                for child in os.listdir(root / name):
                    if not os.path.lexists(upper / name / child):
                        yield Touch(f"{name}/{child}", Version.at(root / name / child), None)
                        yield from _contents(root, f"{name}/{child}")
        elif was_folder:
            yield from _contents(root, name)


def existed(name: str, root: Path, tree: Mapping[str, Listing], started_ns: int) -> bool:
    """Whether a path that is missing from the workspace may have existed when the rehearsal began.

    A file that a command rewrote looks like a new file once someone else has deleted the original.
    """
    folder, _, entry = name.rpartition("/")
    if listing := tree.get(folder):
        return entry in listing.names
    if GIT_OBJECT.search(name) or not any(map(is_bulk, folder.split("/"))):
        return False  # its folder is new
    # There is no listing of a bulk folder, so any change to its entries has to count.
    nearest = next(parent for parent in (root / name).parents if parent.is_dir())
    in_bulk = any(map(is_bulk, nearest.relative_to(root).parts))
    return in_bulk and nearest.stat().st_ctime_ns > started_ns


def _contents(root: Path, name: str) -> Iterator[Touch]:
    if not (root / name).is_symlink():
        for inner, _ in walk(root, name):
            yield Touch(inner, Version.at(root / inner), None)


def _has(path: Path, attribute: str) -> bool:
    try:
        os.getxattr(path, attribute, follow_symlinks=False)
    except OSError:
        return False
    return True
