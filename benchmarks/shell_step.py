"""What a shell step that appends a line costs in all, today and in the release.

    python -m benchmarks.shell_step

Two real servers run the same runbook in turn, each on its own git repository of 5,000 files. A
step's time is from the end of one call to the end of the next, so it has the assessment, the
rehearsal, the verdict, the apply and every commit.
"""

import statistics
import tempfile
from contextlib import ExitStack
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import psutil
import yaml

from benchmarks.bench import plant, wait_for
from benchmarks.drafts import commit_all
from benchmarks.released import COMMIT, serving_released
from benchmarks.server import Server, serving

FILES, STEPS, ROUNDS = 5_000, 30, 5
STEP = {"tool": "shell", "args": {"command": "echo x >> notes.txt"}}


class Side:
    """One server with its workspace, and what was measured there."""

    def __init__(self, server: Server, root: Path) -> None:
        plant(root, FILES, 0)
        commit_all(root)
        self.server, self.root = server, root
        self.workspace = server.post("workspaces/", name="bench", path=str(root))["id"]
        self.times: list[float] = []
        self.cpu_times: list[float] = []

    def measure(self) -> None:
        (self.root / "notes.txt").write_text("")
        runbook = yaml.safe_dump({"tasks": [{"id": f"t{n}", **STEP} for n in range(STEPS)]})
        before = cpu_seconds(self.server)
        run = self.server.post("runs/", workspace=self.workspace, runbook=runbook, autonomy="full")
        at_rest = ("waiting", "completed", "failed")
        wait_for(lambda: self.server.get(f"runs/{run['id']}/")["status"] in at_rest, 0.5)
        self.cpu_times.append((cpu_seconds(self.server) - before) * 1000 / STEPS)
        if (self.root / "notes.txt").read_text() != "x\n" * STEPS:
            raise SystemExit("The steps did not each append one line.")
        calls = self.server.get(f"runs/{run['id']}/calls/")["results"]
        ends = sorted(datetime.fromisoformat(call["finished_at"]).timestamp() for call in calls)
        self.times.append(1000 * statistics.median(end - start for start, end in pairwise(ends)))


def cpu_seconds(server: Server) -> float:
    """The time of the server's processes, and of the commands that they have waited for."""
    total = 0.0
    for process in server.family():
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        released = Side(stack.enter_context(serving_released()), folder / "released")
        today = Side(stack.enter_context(serving()), folder / "current")
        for _ in range(1 + ROUNDS):  # the first round only warms them up
            released.measure()
            today.measure()
    print(f"| A shell step that appends a line | {COMMIT} | Today | Ratio | Target, at most |")
    print("|---|---|---|---|---|")
    for name, target, sides in (
        ("By the clock", "0.5", (released.times, today.times)),
        ("CPU, with the run's start and end", "", (released.cpu_times, today.cpu_times)),
    ):
        old, new = (statistics.median(side[1:]) for side in sides)
        print(f"| {name} | {old:.1f} ms | {new:.1f} ms | {new / old:.2f} | {target} |")


if __name__ == "__main__":
    main()
