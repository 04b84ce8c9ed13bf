"""The processor time of a change of 20,000 files: rehearsing it, applying it and undoing it.

    python -m benchmarks.large_change [--files N] [--released-files N]

On a real server, a run edits every file of a repository with one command, and waits at that
command's card. The card is approved, and then the run is undone. The released code does the same.
It is slow, so it gets fewer files unless you ask for more, and its times are scaled up.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.bench import plant_modules, wait_for
from benchmarks.released import COMMIT, serving_released
from benchmarks.server import Server, serving
from benchmarks.shell_step import cpu_seconds

# Deleting a file makes the call ask, so that its rehearsal and its apply can be told apart.
COMMAND = "rm notes.txt && find . -name '*.py' | xargs sed -i s/old/new/"
RUNBOOK = yaml.safe_dump(
    {"tasks": [{"id": "edit", "tool": "shell", "args": {"command": COMMAND, "timeout": 900}}]}
)
_PAUSE = 1.0  # answering each look costs the server some time too


class Seconds(NamedTuple):
    processor: float  # of the server's processes and the commands that they ran
    clock: float


def measure(server: Server, root: Path, files: int) -> dict[str, Seconds]:
    figures = {}

    @contextmanager
    def phase(name: str, leaves: str) -> Iterator[None]:
        used, began = cpu_seconds(server), time.perf_counter()
        yield
        figures[name] = Seconds(cpu_seconds(server) - used, time.perf_counter() - began)
        found = sum(path.read_text().count(leaves) == 3 for path in root.glob("*/*.py"))
        if found != files:
            raise SystemExit(f"{name}: only {found} of {files} files say {leaves}.")

    plant_modules(root, files)
    subprocess.run("git init -q && git add -A && sync -f .", shell=True, cwd=root, check=True)
    server.http.timeout = 900
    workspace = server.post("workspaces/", name="bench", path=str(root))["id"]
    run = server.post("runs/", workspace=workspace, runbook=RUNBOOK, autonomy="full")["id"]
    plan = _next_card(server, run)
    with phase("Rehearse", leaves="'old'"):
        _approve(server, plan)
        card = _next_card(server, run)
    with phase("Apply", leaves="'new'"):
        _approve(server, card)
        wait_for(lambda: server.get(f"runs/{run}/")["status"] == "completed", _PAUSE)
    with phase("Undo", leaves="'old'"):
        server.post(f"runs/{run}/undo/")
    return figures


def _next_card(server: Server, run: str) -> Any:
    wait_for(lambda: server.get(f"runs/{run}/")["status"] == "waiting", _PAUSE)
    return server.get(f"approvals/?run={run}&status=pending")["results"][0]


def _approve(server: Server, card: Any) -> None:
    server.post(f"approvals/{card['id']}/decision/", choice="approve", digest=card["digest"])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--released-files", type=int, default=2_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with serving_released() as server:
            released = measure(server, Path(folder, "released"), given.released_files)
        with serving() as server:
            today = measure(server, Path(folder, "today"), given.files)
    scale = given.files / given.released_files
    scaled = "" if scale == 1 else f", scaled from {given.released_files:,} files"
    print(f"| {given.files:,} files | CPU of {COMMIT}{scaled} | CPU today | Ratio ", end="")
    print("| Target, at most | By the clock |\n|---|---|---|---|---|---|")
    for name, new in today.items():
        old = Seconds(*(seconds * scale for seconds in released[name]))
        print(
            f"| {name} | {old.processor:.1f} s | {new.processor:.1f} s "
            f"| {new.processor / old.processor:.2f} | 0.33 "
            f"| {old.clock:.0f} s and {new.clock:.0f} s |"
        )


if __name__ == "__main__":
    main()
