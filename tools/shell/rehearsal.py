"""Running a command offline on a throw-away layer, to learn what it would change."""

import re
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tools.base import Result
from tools.changes import overlay
from tools.changes.collect import changed_since, collect
from tools.changes.judge import judge
from tools.changes.mirror import Mirror, scan
from tools.changes.model import ChangeSet
from tools.context import Context
from tools.errors import ToolError
from tools.sandbox.mounts import View
from tools.sandbox.process import DidNotStart, Ended
from tools.shell.command import Command
from tools.shell.launch import connection_hint, launch, report
from tools.text import some
from tools.tree import remove

_ATTEMPTS = 8
# An overlay refuses to rename a folder of the layer below. `mv` then copies it instead, and
# fails if it holds a masked file.
_CROSS_DEVICE = re.compile(
    r"EXDEV|cross-device link|^mv: .* resource busy", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class _Trial:
    ended: Ended
    changes: ChangeSet
    moved: list[str]  # paths that it changed, and that someone else changed meanwhile


def rehearse(command: Command, context: Context) -> Result:
    context.scratch.mkdir(parents=True, exist_ok=True)
    masked = tuple(context.secret_files.to_mask())
    for _ in range(_ATTEMPTS):
        trial = _try(command, context, masked)
        if not trial.moved or trial.ended.interruption:
            break
    else:
        raise ToolError(
            f"Nothing was applied: another program keeps changing {some(trial.moved)}, which "
            "this command changes too."
        )
    if stopped := trial.ended.interruption:
        return report(replace(trial.ended, interruption=f"{stopped} Nothing was changed."))
    result = report(trial.ended, hint=connection_hint(command, context))
    names = {path.name for path in masked}
    made = (c for c in trial.changes.changes if c.before is None and c.after and not c.after.size)
    if not result.ok or any(Path(change.path).name in names for change in made):
        result = replace(result, remark=f"{result.remark}\n{_conditions(context, masked)}".strip())
    findings = judge(trial.changes, context, command.natures) if trial.changes else ()
    return replace(result, changes=trial.changes, findings=findings)


def _try(command: Command, context: Context, masked: tuple[Path, ...]) -> _Trial:
    if context.sandbox.overlay and not command.reading.renames_folder:
        try:
            trial = _on_overlay(command, context, masked)
            if trial.ended.interruption or not _CROSS_DEVICE.search(trial.ended.output):
                return trial
        except DidNotStart:
            pass  # not every file system can carry an overlay
    return _on_copy(command, context, masked)


def _on_overlay(command: Command, context: Context, masked: tuple[Path, ...]) -> _Trial:
    root = context.root
    # A folder of its own, as a worker that lost its lease may still be using the last one.
    layer = Path(tempfile.mkdtemp(dir=context.scratch, prefix="layer-"))
    upper, work = layer / "upper", layer / "work"
    try:
        upper.mkdir()
        upper.chmod(root.stat().st_mode)
        work.mkdir()
        mount = ("--overlay-src", str(root), "--overlay", str(upper), str(work), str(root))
        started_ns = time.time_ns()
        ended = launch(command, context, View(mount, masked), project_programs=True)
        if ended.interruption:
            return _Trial(ended, ChangeSet(), [])
        changes = collect(overlay.touches(upper, root), context)
        moved = overlay.vanished(upper, root, changes, started_ns)
        return _Trial(ended, changes, moved + changed_since(started_ns, changes, root))
    finally:
        remove(layer)


def _on_copy(command: Command, context: Context, masked: tuple[Path, ...]) -> _Trial:
    root = context.root
    mirror = Mirror(root, context.scratch / "copy")
    started_ns = time.time_ns()
    mirror.refresh(scan(root), context.checkpoint)
    copied = scan(mirror.folder)
    view = View(("--bind", str(mirror.folder), str(root)), masked)
    ended = launch(command, context, view, project_programs=True)
    touches = list(mirror.rehearsed(copied))
    changes = ChangeSet() if ended.interruption else collect(touches, context)
    mirror.forget([touch.name for touch in touches])
    gone = [t.name for t in touches if t.name in copied and t.before is None and t.after]
    return _Trial(ended, changes, gone + changed_since(started_ns, changes, root))


def _conditions(context: Context, masked: tuple[Path, ...]) -> str:
    note = "It ran offline; if it needs the network, call it again with network: true."
    if names := [context.territory.locate(str(path)).name for path in masked]:
        note += (
            f" These secret files looked empty to it: {some(names)}; "
            f'if it needs one, add secrets: ["{names[0]}"].'
        )
    return f"[{note}]"
