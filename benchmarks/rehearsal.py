"""What a rehearsal adds to a command, in workspaces of 5,000 and 50,000 files.

    python -m benchmarks.rehearsal

Each command is timed bare, with `bash -c`, and as a run would rehearse it: parsed, assessed, run on
an overlay in the sandbox, and its change set collected, stored and previewed. The two alternate.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.bench import milliseconds, plant
from tools.context import Context
from tools.core.blobs import Blobs
from tools.invoke import invoke
from tools.registry import find_tool
from tools.sandbox.probe import find_sandbox
from tools.workspace.paths import WorkspacePaths

ROUNDS = 60
COMMANDS = ("true", "echo x >> notes.txt")
WORKSPACES = ((5_000, 0), (5_000, 45_000))  # files of its own, and in node_modules


def measure(root: Path, home: Path, command: str) -> tuple[list[float], list[float]]:
    shell = find_tool("shell")
    args = {"command": command}

    def rehearse() -> None:
        workspace_paths = WorkspacePaths(root, home, private_tmp=True, private_home=True)
        context = Context(workspace_paths, find_sandbox(), Blobs(home / "blobs"), home / "run")
        context.proposing = shell.assess(context, args).rehearsed
        outcome = invoke(shell, args, context)
        if not (context.proposing and outcome.ok):
            raise SystemExit(f"The command was not rehearsed: {outcome.text}")

    def bare() -> None:
        subprocess.run(["bash", "-c", command], cwd=root, check=True, capture_output=True)

    pairs = [(milliseconds(bare), milliseconds(rehearse)) for _ in range(ROUNDS)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def main() -> None:
    print("| Files | Command | Bare | Rehearsed | Ratio | Added, median | Added, p95 | First |")
    print("|---|---|---|---|---|---|---|---|")
    for own, installed in WORKSPACES:
        with tempfile.TemporaryDirectory() as folder:
            root, home = Path(folder, "project"), Path(folder, "helix")
            plant(root, own, installed)
            subprocess.run("git init -q && git add -A", shell=True, cwd=root, check=True)
            for command in COMMANDS:
                bare, rehearsed = measure(root, home, command)
                added = [after - before for before, after in zip(bare, rehearsed, strict=True)]
                low, high = statistics.median(bare), statistics.median(rehearsed)
                print(
                    f"| {own + installed:,} | `{command}` | {low:.1f} ms | {high:.1f} ms "
                    f"| {high / low:.0f} | {statistics.median(added):.0f} ms "
                    f"| {statistics.quantiles(added, n=20)[-1]:.0f} ms | {added[0]:.0f} ms |"
                )


if __name__ == "__main__":
    main()
