"""Reading what a command did from the upper folder of an overlay."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from tools.changes.collect import Touch, Version
from tools.changes.model import ChangeSet, is_folder
from tools.tree import walk


def touches(upper: Path, root: Path) -> Iterator[Touch]:
    # The folders that start empty, because they are new or replace something.
    fresh: set[str] = set()
    # Those of them that replace no real folder: a link there must not be followed.
    unbacked: set[str] = set()
    for name, _ in walk(upper):
        parent = name.rpartition("/")[0]
        before = None if parent in unbacked else Version.at(root / name)
        after = Version.at(upper / name)  # None for the character device that marks a deletion
        yield Touch(name, before, after)
        was_folder = before is not None and is_folder(before.entry)
        if after and is_folder(after.entry):
            os.chmod(upper / name, after.entry.mode | stat.S_IRWXU)
            if not was_folder:
                unbacked.add(name)
            elif parent in fresh or _has(upper / name, "user.overlay.opaque"):
                fresh.add(name)
                for child in os.listdir(root / name):
                    if not os.path.lexists(upper / name / child):
                        yield Touch(f"{name}/{child}", Version.at(root / name / child), None)
                        yield from _contents(root, f"{name}/{child}")
        elif was_folder:
            yield from _contents(root, name)


def vanished(upper: Path, root: Path, changes: ChangeSet, started_ns: int) -> list[str]:
    """Files that the command changed in place and that someone else has deleted meanwhile.

    They look like new files, but for the overlay's note that they were copied up. A renamed
    file has that note too, so the real folder must also have changed for it to count.
    """
    return [
        change.path
        for change in changes.changes
        if change.before is None
        and change.role.listed
        and _has(upper / change.path, "user.overlay.origin")
        and _nearest_folder(root / change.path).stat().st_ctime_ns > started_ns
    ]


def _nearest_folder(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.is_dir())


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
