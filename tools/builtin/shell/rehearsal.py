"""Running a command offline on a throw-away layer, to learn what it would change."""

import re
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from secrets import token_hex

from tools.base import Result
from tools.builtin import repeats
from tools.builtin.shell import hints, private_files
from tools.builtin.shell.command import Command
from tools.builtin.shell.launch import launch, report
from tools.changes import lfs, unsigned
from tools.changes.capture import overlay
from tools.changes.capture.caches import GIT_IGNORES, Caches
from tools.changes.capture.git_layer import GitLayer, Written
from tools.changes.capture.stand_in import StandIn
from tools.changes.collect import Touch, caches_among, changed_alike, changed_since, collect
from tools.changes.judging import outputs
from tools.changes.judging.judge import judge
from tools.changes.model import ChangeSet, PathRole
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import some
from tools.core.tree import remove
from tools.launch.mounts import View
from tools.launch.private_folders import PrivateFolders
from tools.launch.running import Ended
from tools.sandbox.base import Bind, Layer
from tools.sandbox.process import DidNotStart
from tools.secrets import git_signing
from tools.workspace.listing import Listing, list_tree

_ATTEMPTS = 8
# An overlay refuses to rename a folder of the layer below. `mv` then copies it instead, and
# fails if it holds a masked file.
_CROSS_DEVICE = re.compile(
    r"EXDEV|cross-device link|^mv: .* resource busy", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class _Attempt:
    ended: Ended
    changes: ChangeSet
    moved: list[str]  # paths that it changed, and that someone else changed meanwhile


def rehearse(command: Command, context: Context) -> Result:
    context.scratch.mkdir(parents=True, exist_ok=True)
    masked = tuple(context.secret_files.to_mask())
    attempt = _Rehearsal(command, context, masked, context.idempotency_key or token_hex()).run()
    if stopped := attempt.ended.interruption:
        return report(replace(attempt.ended, interruption=f"{stopped} Nothing was changed."))
    result = _report(command, context, attempt, masked)
    findings = judge(attempt.changes, context, command.purpose) if attempt.changes else ()
    if command.purpose.only_checks:
        outputs.remember(attempt.changes, findings, context)
    return replace(result, changes=attempt.changes, findings=findings)


@dataclass(frozen=True)
class _Rehearsal:
    command: Command
    context: Context
    masked: tuple[Path, ...]
    call: str

    def run(self) -> _Attempt:
        tree = self.context.secret_files.tree
        for _ in range(_ATTEMPTS):
            attempt = self._attempt(tree)
            if not attempt.moved or attempt.ended.interruption:
                return attempt
            tree = list_tree(self.context.workspace_paths, self.context.root)
        raise ToolError(
            f"Nothing was applied: another program keeps changing {some(attempt.moved)}, which "
            "this command changes too."
        )

    def _attempt(self, tree: Mapping[str, Listing]) -> _Attempt:
        if self.context.sandbox.overlay and not self.command.reading.renames_folder:
            try:
                attempt = self._on_overlay(tree)
                if attempt.ended.interruption or not _CROSS_DEVICE.search(attempt.ended.output):
                    return attempt
            except DidNotStart:
                pass  # not every file system can carry an overlay
        return self._on_copy()

    def _on_overlay(self, tree: Mapping[str, Listing]) -> _Attempt:
        root = self.context.root
        # Each attempt gets a new folder, because a worker that lost its lease may still be using
        # the previous one.
        layer = Path(tempfile.mkdtemp(dir=self.context.scratch, prefix="layer-"))
        upper, work = layer / "upper", layer / "work"
        try:
            upper.mkdir()
            upper.chmod(root.stat().st_mode)
            work.mkdir()
            lower = [root, *self._cache_layers()]
            started_ns = time.time_ns()
            git = GitLayer.of(self.context, layer / "git", on_overlay=True)
            ended = self._launch(Layer(lower, upper, work, root), git)
            if ended.interruption:
                return _Attempt(ended, ChangeSet(), [])
            touches = list(overlay.touches(upper, root))
            existed = partial(overlay.existed, root=root, tree=tree, started_ns=started_ns)
            return self._conclude(ended, touches, git, existed, started_ns)
        finally:
            remove(layer)

    def _on_copy(self) -> _Attempt:
        started_ns = time.time_ns()
        stand_in = StandIn.prepare(self.context, self._cache_layers())
        mirror = stand_in.mirror
        git = GitLayer.of(self.context, self.context.scratch / "git-layer", on_overlay=False)
        ended = self._launch(Bind(mirror.folder, self.context.root, writable=True), git)
        touches = stand_in.touches()
        try:
            if ended.interruption:
                return _Attempt(ended, ChangeSet(), [])
            return self._conclude(ended, touches, git, stand_in.workspace.__contains__, started_ns)
        finally:
            mirror.forget([touch.name for touch in touches])
            if git:
                git.remove()

    def _launch(self, workspace: Bind | Layer, git: GitLayer | None) -> Ended:
        command, context = self.command, self.context
        git_folder = git.prepare(context) if git else None
        view = View(workspace, self.masked, ignored=GIT_IGNORES, git_folder=git_folder)
        with ExitStack() as stack:
            stack.enter_context(repeats.attempt_at(self.call, context))
            if context.is_evidence:
                named = set(private_files.named_by(command, context))
                folders = PrivateFolders(context.scratch)
                stack.enter_context(folders.guarded(shown=named, trust_writes=False))
            return launch(command, context, view, project_programs=True)

    def _cache_layers(self) -> list[Path]:
        """The caches to lay over the workspace.

        A check that counts as evidence gets none, so that nothing planted there can make it pass.
        """
        return [] if self.context.is_evidence else Caches.of(self.context).layers()

    def _conclude(
        self,
        ended: Ended,
        touches: list[Touch],
        git: GitLayer | None,
        existed: Callable[[str], bool],
        started_ns: int,
    ) -> _Attempt:
        root = self.context.root
        in_git = git.written() if git else Written()
        if in_git.siblings:
            raise ToolError(
                "Nothing was changed: git would have changed files outside the workspace: "
                f"{some(in_git.siblings)}. The workspace is only a subfolder of its repository, so "
                "a person has to do this, or make the whole repository a workspace."
            )
        changes = collect([*touches, *in_git.touches], self.context)
        changes = unsigned.noted_in(changes, root, self.context.blobs, started_ns / 1e9)
        changes = lfs.without_housekeeping(changes, self.command.reading.parts, self.context.blobs)
        caches = caches_among(touches, root)
        vanished = [
            touch.name
            for touch in touches
            if touch.before is None and touch.name not in caches and existed(touch.name)
        ]
        moved = vanished + changed_since(started_ns, changes, root)
        listed = caches | {change.path for change in changes.changes}
        moved += changed_alike(started_ns, (t for t in touches if t.name not in listed), root)
        moved += [change.path for change in changes.changes if change.path in in_git.moved]
        kept = Caches.of(self.context)
        touched = [touch for touch in touches if touch.name in caches]
        kept.drop_deleted(touched)
        # Caches must not describe edits that may never be applied.
        if not any(change.role is PathRole.SOURCE and change.before for change in changes.changes):
            kept.keep_written(touched)
        return _Attempt(ended, changes, moved)


def _report(
    command: Command, context: Context, attempt: _Attempt, masked: Sequence[Path]
) -> Result:
    ended, advice = attempt.ended, []
    names = {path.name for path in masked}
    made = (c for c in attempt.changes.changes if not c.before and c.after and not c.after.size)
    copied_a_mask = any(Path(change.path).name in names for change in made)
    if ended.exit_code:
        advice.append(hints.at_a_connection(command, context, ended))
    if ended.exit_code and not git_signing.failed_to_sign(ended.output):
        advice.append(hints.at_the_network(command, ended))
        advice += [] if copied_a_mask else [hints.at_secret_files(command, context, ended, masked)]
    result = report(ended, advice)
    if not copied_a_mask:
        return result
    remark = f"{result.remark}\n{hints.on_masked_files(context, masked)}"
    return replace(result, remark=remark.strip())
