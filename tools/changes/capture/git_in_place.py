"""A git folder outside the workspace, for a command that runs on the real workspace.

The command still writes to a layer, because in a subfolder it must not get the real index. What it
wrote is applied when it ends, or when Helix comes back after a crash.
"""

import re
import time
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from tools.changes import git_summary, unsigned
from tools.changes.apply import apply, conflicts, workspace_lock
from tools.changes.capture.git_layer import GitLayer
from tools.changes.collect import collect
from tools.changes.model import ChangeSet
from tools.context import Context
from tools.core.errors import Stale, ToolError
from tools.core.text import some, storable
from tools.core.tree import replace_file
from tools.git.names import GIT_OBJECT
from tools.git.siblings import UnreadableIndex
from tools.sandbox.base import Bind, Layer

# An editor that fetches in the background writes these too, and its version is as good as ours.
_INCIDENTAL = re.compile(r"/(FETCH_HEAD|COMMIT_EDITMSG|refs/remotes/.+)$")


class _Progress(BaseModel):
    on_overlay: bool
    started: float
    change_set: str = ""  # known once the command has ended
    applied: bool = False


def forget(context: Context) -> None:
    _note(context).unlink(missing_ok=True)


def begin(context: Context, *, on_overlay: bool) -> Bind | Layer | None:
    """The mount for the git folder, or None if the workspace needs none."""
    progress = _Progress(on_overlay=on_overlay, started=time.time())
    if not (layer := _layer(progress, context)):
        return None
    forget(context)
    mount = layer.prepare(context)
    _save(progress, context)
    return mount


def finish(context: Context) -> ChangeSet:
    """Apply what the last command wrote on the layer, unless that is done, and return it."""
    try:
        progress = _Progress.model_validate_json(_note(context).read_bytes())
    except (FileNotFoundError, ValueError):
        return ChangeSet()
    if progress.applied:
        return ChangeSet.load(context.blobs, progress.change_set)
    if not (layer := _layer(progress, context)):
        return ChangeSet(unrecorded=("The workspace has lost its repository",))
    with workspace_lock(context.workspace_paths):
        if progress.change_set:
            changes = ChangeSet.load(context.blobs, progress.change_set)
        else:
            changes = _collect(layer, progress.started, context)
            _save(progress, context, changes)
        try:
            apply(changes, context.root, context.blobs, resuming=True)
        except (Stale, ToolError) as error:
            changes = ChangeSet(unrecorded=(storable(f"Git's records were not updated: {error}"),))
        progress.applied = True
        _save(progress, context, changes)
    layer.remove()
    return changes


def _collect(layer: GitLayer, started: float, context: Context) -> ChangeSet:
    try:
        written = layer.written()
    except UnreadableIndex:
        return ChangeSet(unrecorded=("Git's records were not updated, as the index was damaged",))
    touches = [
        touch
        for touch in written.touches
        if not (touch.name.endswith(".lock") and touch.before is None)  # git was cut off
        if not (touch.name in written.moved and _INCIDENTAL.search(touch.name))
    ]
    changes = unsigned.noted_in(collect(touches, context), context.root, context.blobs, started)
    moved = [change.path for change in changes.changes if change.path in written.moved]
    if moved := moved or conflicts(changes.changes, context.root):
        return _only_objects(changes, f"another program changed {some(moved, 3)}", context)
    if not written.siblings:
        return changes
    warning = (
        "Git's index has changed for files outside the workspace, which Helix does not write: "
        f"{some(written.siblings)}. They now show as modified. To bring them up to date, check "
        f"them with `git status` in {layer.repository.top} and run `git restore` on them"
    )
    return replace(changes, unrecorded=(storable(warning),))


def _only_objects(changes: ChangeSet, reason: str, context: Context) -> ChangeSet:
    """The new objects are kept, so that a commit can still be reached by its id."""
    left_out = "; ".join(git_summary.of(changes, context)[:3])
    warning = f"Git's records were not updated, because {reason}. Left out: {left_out or 'all'}"
    objects = (c for c in changes.changes if GIT_OBJECT.search(c.path) and c.before is None)
    return ChangeSet(tuple(objects), (storable(warning),))


def _layer(progress: _Progress, context: Context) -> GitLayer | None:
    return GitLayer.of(context, context.scratch / "git-in-place", on_overlay=progress.on_overlay)


def _note(context: Context) -> Path:
    return context.scratch / "git-in-place.json"


def _save(progress: _Progress, context: Context, changes: ChangeSet | None = None) -> None:
    if changes is not None:
        progress.change_set = changes.store(context.blobs)
        context.blobs.settle()
    replace_file(_note(context), progress.model_dump_json().encode())
