"""What a rehearsal costs, in workspaces of 5,000 and 50,000 files.

    python -m benchmarks.rehearsal

A command is rehearsed as a run would do it: parsed, assessed, run in the sandbox, and its change
set collected, stored and previewed. On an overlay, that alternates with a bare `bash -c`. Without
one, as with Ubuntu 24.04's bubblewrap, it alternates with `git status` over as many tracked files.
The bare command runs in between, so the workspace has always changed since the last rehearsal.
"""

import gc
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.bench import milliseconds, p95, plant
from benchmarks.drafts import commit_all
from tools.context import Context
from tools.core.blobs import Blobs
from tools.invoke import invoke
from tools.registry import find_tool
from tools.sandbox.bubblewrap import Bubblewrap
from tools.sandbox.probe import find_sandbox
from tools.workspace.paths import WorkspacePaths

ROUNDS_ON_AN_OVERLAY, ROUNDS_ON_A_COPY = 60, 15
SIZES = (5_000, 50_000)
APPEND = "echo x >> notes.txt"


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path

    def run(self, *command: str) -> None:
        subprocess.run(command, cwd=self.root, check=True, capture_output=True)

    def rehearse(self, command: str, *, overlay: bool) -> None:
        sandbox, shell, args = find_sandbox(), find_tool("shell"), {"command": command}
        if not isinstance(sandbox, Bubblewrap) or (overlay and not sandbox.overlay):
            raise SystemExit("This needs bubblewrap 0.11 or newer.")
        paths = WorkspacePaths(self.root, self.home, private_tmp=True, private_home=True)
        sandbox = replace(sandbox, overlay=overlay)
        context = Context(paths, sandbox, Blobs(self.home / "blobs"), self.home / "run")
        context.proposing = shell.assess(context, args).rehearsed
        outcome = invoke(shell, args, context)
        expected = ("notes.txt",) if command == APPEND else ()
        if not (context.proposing and outcome.ok and outcome.paths == expected):
            raise SystemExit(f"The command was not rehearsed: {outcome.text}")


def on_an_overlay(project: Project, command: str) -> str:
    bare, rehearsed = [], []
    for _ in range(ROUNDS_ON_AN_OVERLAY):
        bare.append(milliseconds(partial(project.run, "bash", "-c", command)))
        rehearsed.append(milliseconds(partial(project.rehearse, command, overlay=True)))
    added = [after - before for before, after in zip(bare, rehearsed, strict=True)]
    return (
        f"`{command}` | {statistics.median(bare):.1f} ms | {statistics.median(rehearsed):.1f} ms "
        f"| {statistics.median(added):.0f} ms | {p95(added):.0f} ms | {added[0]:.0f} ms"
    )


def on_a_copy(project: Project) -> str:
    rehearse = partial(project.rehearse, APPEND, overlay=False)
    first, of_git, later = milliseconds(rehearse), [], []
    for _ in range(ROUNDS_ON_A_COPY):
        project.run("bash", "-c", APPEND)
        of_git.append(milliseconds(partial(project.run, "git", "status")))
        later.append(milliseconds(rehearse))
    status = statistics.median(of_git)
    return (
        f"{status:.0f} ms | {statistics.median(later):.0f} ms | {3 * status + 50:.0f} ms "
        f"| {first:,.0f} ms"
    )


def main() -> None:
    gc.set_threshold(50_000)  # as in Helix's own processes
    overlays, copies = [], []
    for files in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder, "project"), Path(folder, "helix"))
            plant(project.root, files, 0)
            commit_all(project.root)
            project.run("sync")
            overlays += [f"| {files:,} | {on_an_overlay(project, c)} |" for c in ("true", APPEND)]
            copies.append(f"| {files:,} | {on_a_copy(project)} |")
    print("| Files | On an overlay | Bare | Rehearsed | Added, median | Added, p95 | First |")
    print("|---|---|---|---|---|---|---|", *overlays, "", sep="\n")
    print("| Files | `git status` | Rehearsed on a copy | Target, at most | First |")
    print("|---|---|---|---|---|", *copies, sep="\n")


if __name__ == "__main__":
    main()
