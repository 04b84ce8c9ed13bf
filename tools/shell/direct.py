"""Running a command that cannot be rehearsed, and recording afterwards what it changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from tools.base import Result
from tools.changes.collect import collect
from tools.changes.mirror import Mirror, Scan, differing, scan, sum_up
from tools.changes.model import ChangeSet
from tools.changes.roles import is_cache
from tools.context import Context
from tools.sandbox.mounts import View, bindable, opening, outside
from tools.sandbox.process import Ended
from tools.secret_files import SecretFiles
from tools.shell.command import Command
from tools.shell.launch import connection_hint, launch, report
from tools.tree import Prune, ignored_folders

T = TypeVar("T")

# Larger files are noticed when they change, but no earlier version is kept.
_LARGEST_KEPT = 20_000_000


def run_directly(command: Command, context: Context) -> Result:
    if command.connections and command.only_reads and not command.runs_project_code:
        return report(run_on_workspace(command, context, read_only=True))
    ended, changes = recording(context, lambda: run_on_workspace(command, context))
    return replace(report(ended, hint=connection_hint(command, context)), changes=changes)


def recording(context: Context, work: Callable[[], T]) -> tuple[T, ChangeSet]:
    """What the work gives, and what changed in the workspace meanwhile."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    mirror = Mirror(context.root, context.scratch / "before")
    before = scan(context.root)
    ignored = _Ignored(ignored_folders(context.root))
    kept = {
        name: stamp
        for name, stamp in before.items()
        if stamp.size <= _LARGEST_KEPT and not ignored.folder_of(name, before)
    }
    mirror.refresh(kept, context.checkpoint)
    return work(), _record(context, mirror, before, ignored)


def run_on_workspace(command: Command, context: Context, *, read_only: bool = False) -> Ended:
    context.scratch.mkdir(parents=True, exist_ok=True)
    reading, root = command.reading, str(context.root)
    for access in reading.accesses:
        context.redact_contents_of(access.place)
    named = {access.place.path for access in reading.accesses}
    # Naming a folder does not name the secret files in it.
    opened = [
        path for path in map(opening, outside(reading.accesses)) if path.is_dir() and bindable(path)
    ]
    secrets = context.secret_files
    if opened:
        territory = context.territory
        secrets = SecretFiles.find(replace(territory, mounts=(*territory.mounts, *opened)))
        context.also_redact(secrets.values())
    view = View(
        workspace=("--ro-bind" if read_only else "--bind", root, root),
        masked=tuple(path for path in secrets.to_mask() if path not in named),
        network=reading.network,
        named=outside(reading.accesses),
    )
    grace = context.limits.grace
    return launch(
        command, context, view, project_programs=command.uses_project_programs, grace=grace
    )


def _record(context: Context, mirror: Mirror, before: Scan, ignored: "_Ignored") -> ChangeSet:
    after = scan(context.root)
    # A scaffold brings its own `.gitignore`, so what is new is judged by the rules as they are now.
    ignored_now = _Ignored(ignored_folders(context.root))
    listed, summed = [], {}
    for name in differing(before, after):
        rules, tree = (ignored, before) if name in before else (ignored_now, after)
        if folder := rules.folder_of(name, tree):
            if not is_cache(name):
                summed[name] = folder
        else:
            listed.append(name)
    changes = collect(mirror.remembered(listed, before, after), context)
    return replace(changes, unrecorded=sum_up(summed, before, after))


class _Ignored:
    """Which ignored folder a path is, or is in."""

    def __init__(self, prune: Prune) -> None:
        self.prune = prune
        self.known = {"": ""}

    def folder_of(self, name: str, tree: Scan) -> str:
        return self._of(name if tree[name].is_folder else name.rpartition("/")[0])

    def _of(self, folder: str) -> str:
        if folder not in self.known:
            outer = self._of(folder.rpartition("/")[0])
            self.known[folder] = outer or (folder if self.prune(folder) else "")
        return self.known[folder]
