"""Making a call again as if for the first time.

What a rehearsal or an edit writes to the run's /tmp and HOME stays there. So before the same call
is made again, because the workspace changed, an overlay would not do or its result was lost, those
writes are taken back. An attempt that was cut off is not taken back. Like any killed command, it
leaves what it wrote.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.changes.capture.mirror import Mirror
from tools.changes.capture.scans import Scan, Tree, as_scan, differing, scan
from tools.changes.model import UNDO_LIMIT
from tools.context import Context
from tools.core.tree import remove, replace_file
from tools.launch.private_folders import PrivateFolders


@contextmanager
def attempt_at(call: str, context: Context) -> Iterator[None]:
    """Wrap one attempt, first undoing what the previous attempt at the same call wrote.

    `call` is a key that is the same for every attempt at one call.
    """
    folders = PrivateFolders(context.scratch)
    folders.put_back()
    for name in folders.places.values():
        (context.scratch / name).mkdir(exist_ok=True)
    note = context.scratch / "last-rehearsal.json"
    mirror = Mirror(context.scratch, context.scratch / "last-rehearsal")
    with suppress(FileNotFoundError, ValueError):
        last = json.loads(note.read_bytes())
        if last["call"] == call:
            _restore(mirror, as_scan(last["files"]))
    note.unlink(missing_ok=True)
    now = _scan(context.scratch)
    kept = {
        name: stamp
        for name, stamp in now.items()
        if not stamp.is_folder and stamp.size <= UNDO_LIMIT
    }
    mirror.refresh(Tree.of(kept), context.checkpoint)
    yield
    if not context.stop.is_set():
        replace_file(note, json.dumps({"call": call, "files": now}).encode())


def _scan(scratch: Path) -> Scan:
    found = scan(scratch, prune=lambda name: not _is_watched(name))
    return {name: stamp for name, stamp in found.items() if _is_watched(name)}


def _is_watched(name: str) -> bool:
    """Whether a path is restored. Stores of downloads and caches are not, as they can be huge."""
    stores = ("home/.cache", "home/.cargo", "home/.gradle", "home/.m2", "home/.npm", "home/go")
    return name.partition("/")[0] in ("tmp", "home") and name not in stores


def _restore(mirror: Mirror, before: Scan) -> None:
    top = Path(os.path.realpath(mirror.source))
    now = _scan(mirror.source)
    for name in differing(before, now):  # a folder comes before what it holds
        path, copy = top / name, mirror.folder / name
        if os.path.realpath(path.parent) != str(path.parent):
            continue
        with suppress(OSError):
            if name not in before:
                remove(path)
            elif before[name].is_folder:
                if not (name in now and now[name].is_folder):
                    remove(path)
                    path.mkdir()
            elif os.path.lexists(copy):
                remove(path)
                shutil.copy2(copy, path, follow_symlinks=False)
