"""A throw-away layer over a git folder that lies outside the workspace.

A linked worktree, a submodule and a subfolder of a repository all have one. What a command writes
there joins its change set, under absolute paths.
"""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from tools.changes.capture import overlay
from tools.changes.capture.mirror import Mirror
from tools.changes.capture.scans import Scan, Tree, as_scan, differing, scan
from tools.changes.collect import Touch, Version
from tools.changes.model import Kind
from tools.context import Context
from tools.core.tree import remove, replace_file
from tools.git import siblings
from tools.git.location import Repository
from tools.git.names import GIT_OBJECT
from tools.sandbox.base import Bind, Layer


@dataclass(frozen=True)
class Written:
    """What a command did on the layer."""

    touches: tuple[Touch, ...] = ()
    moved: frozenset[str] = frozenset()  # what someone else changed in the git folder meanwhile
    siblings: tuple[str, ...] = ()  # files outside the workspace that it changed in the index


@dataclass(frozen=True)
class GitLayer:
    """All that it knows is kept in `folder`, so it can still be read after a crash."""

    repository: Repository
    folder: Path
    copy: Path | None  # the copy that commands get, if there is no overlay

    @classmethod
    def of(cls, context: Context, folder: Path, *, on_overlay: bool) -> "GitLayer | None":
        """None if the workspace needs no such layer."""
        repository = context.workspace_paths.outer_repository
        if repository is None or not context.sandbox.works:
            return None
        return cls(repository, folder, None if on_overlay else context.scratch / "git-copy")

    def prepare(self, context: Context) -> Bind | Layer:
        """Make the layer, and give its mount."""
        real = self.repository.common_dir
        remove(self.folder)
        self.folder.mkdir(parents=True)
        scans = {"real": self._scan_records()}
        above = [self._layer_with_index(context)] if self.repository.prefix else []
        mount: Bind | Layer
        if self.copy:
            copied = Mirror(real, self.copy).refresh(Tree.scan(real), context.checkpoint, above)
            scans["copy"] = copied.copy.stamps()
            mount = Bind(self.copy, real, writable=True)
        else:
            mount = Layer([real, *above], self.folder / "upper", self.folder / "work", real)
            mount.work.mkdir()
            mount.upper.mkdir()
            mount.upper.chmod(real.stat().st_mode)
        replace_file(self.folder / "scans.json", json.dumps(scans).encode())
        return mount

    def written(self) -> Written:
        real = self.repository.common_dir
        scans = json.loads((self.folder / "scans.json").read_bytes())
        if self.copy:
            found = Mirror(real, self.copy).rehearsed(as_scan(scans["copy"]), scan(self.copy))
        else:
            found = overlay.touches(self.folder / "upper", real)
        touches = {real / t.name: replace(t, name=str(real / t.name)) for t in found}
        moved = {real / name for name in differing(as_scan(scans["real"]), self._scan_records())}
        changed: list[str] = []
        index = self.repository.git_dir / "index"
        if self.repository.prefix and index in touches:
            touches[index], changed = self._without_marks(touches[index])
            moved.discard(index)  # an apply compares it with the one that the command was given
        return Written(tuple(touches.values()), frozenset(map(str, moved)), tuple(changed))

    def remove(self) -> None:
        """A file of the copy that a command touched may have kept its size and time."""
        if self.copy and (self.folder / "scans.json").exists():
            copied = as_scan(json.loads((self.folder / "scans.json").read_bytes())["copy"])
            touched = differing(copied, scan(self.copy))
            Mirror(self.repository.common_dir, self.copy).forget(touched)
        remove(self.folder)

    def _scan_records(self) -> Scan:
        """Without the objects, which are many and never change."""
        real = self.repository.common_dir
        found = scan(real, prune=lambda name: bool(GIT_OBJECT.search(f"{real}/{name}/")))
        return {name: stamp for name, stamp in found.items() if not stamp.is_folder}

    def _layer_with_index(self, context: Context) -> Path:
        repository = self.repository
        original = self.folder / "original-index"
        shutil.copy2(repository.git_dir / "index", original)
        layer = self.folder / "above"
        inner = repository.git_dir.relative_to(repository.common_dir)
        (layer / inner).mkdir(parents=True)
        for folder in (inner, *inner.parents):
            shutil.copymode(repository.common_dir / folder, layer / folder)
        marked = siblings.marked_copy(original, repository, context.scratch)
        shutil.copy2(marked, layer / inner / "index")
        return layer

    def _without_marks(self, touch: Touch) -> tuple[Touch, list[str]]:
        original, unmarked = self.folder / "original-index", self.folder / "new-index"
        unmarked.unlink(missing_ok=True)
        if touch.after and touch.after.source and touch.after.entry.kind is Kind.FILE:
            shutil.copy2(touch.after.source, unmarked)
        changed = siblings.unmark(unmarked, original, self.repository)
        return Touch(touch.name, Version.at(original), Version.at(unmarked)), changed
