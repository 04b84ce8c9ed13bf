"""What a draft costs, in workspaces of 5,000 and 50,000 files.

    python -m benchmarks.drafts

A real server gets a request for a run in a draft, which alternates with `cp -a` of the same folder.
The time ends when the copy is ready. Then calls in a draft alternate with the same calls in place.
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks.bench import milliseconds, plant, wait_for
from benchmarks.server import Server, serving
from tools.core.tree import remove

ROUNDS = 5
CALLS_IN_A_RUN = 12
WORKSPACES = ((5_000, 0), (5_000, 45_000), (50_000, 0))  # files of its own, and in node_modules
CALLS = {
    "`read_file`": {"tool": "read_file", "args": {"path": ".gitignore"}},
    "`echo x >> notes.txt`": {"tool": "shell", "args": {"command": "echo x >> notes.txt"}},
    "`git status`": {"tool": "shell", "args": {"command": "git status"}},
}


def commit_all(root: Path) -> None:
    time.sleep(1)  # git reads a file again if it is no older than the index
    git = "git -c user.name=Bench -c user.email=bench@localhost -c gc.auto=0"
    packed = f"{git} -c core.bigFileThreshold=1 add -A"  # as in a clone
    script = f"git init -q && {packed} && {git} commit -qm First && git gc -q"
    subprocess.run(script, shell=True, cwd=root, check=True)


def start(server: Server, workspace: str, tasks: list[Any], *, draft: bool) -> Any:
    runbook = yaml.safe_dump({"tasks": [{"id": f"t{n}", **each} for n, each in enumerate(tasks)]})
    return server.post("runs/", workspace=workspace, runbook=runbook, autonomy="full", draft=draft)


def finish(server: Server, run: Any) -> None:
    """Wait until the run has ended, and its draft is gone."""
    at_rest = ("waiting", "completed", "failed")
    wait_for(lambda: server.get(f"runs/{run['id']}/")["status"] in at_rest, 0.3)
    server.http.delete(f"/api/v1/conversations/{run['conversation']}/draft/")
    wait_for(lambda: not any(drafts_of(server).glob("*")))


def drafts_of(server: Server) -> Path:
    return Path(server.env["HELIX_HOME"], "drafts")


def time_of_a_draft(server: Server, workspace: str) -> float:
    runs = []

    def make() -> None:
        runs.append(start(server, workspace, [CALLS["`echo x >> notes.txt`"]], draft=True))
        wait_for(lambda: any(drafts_of(server).glob("*/start.json")), 0.01)

    took = milliseconds(make)
    finish(server, runs[0])
    return took


def time_of_cp(root: Path) -> float:
    copy = root.with_name("copy")
    took = milliseconds(lambda: subprocess.run(["cp", "-a", root, copy], check=True))
    remove(copy)
    return took


def times_of_calls(server: Server, workspace: str, *, draft: bool) -> dict[str, float]:
    """The median time from the end of one call to the end of the next, for each kind of call."""
    kinds = [name for _ in range(CALLS_IN_A_RUN) for name in CALLS]
    run = start(server, workspace, [CALLS[name] for name in kinds], draft=draft)
    finish(server, run)
    calls = server.get(f"runs/{run['id']}/calls/")["results"][: len(kinds)]
    if {call["status"] for call in calls} != {"succeeded"}:
        raise SystemExit(f"A call did not succeed: {calls[-1]}")
    ends = [datetime.fromisoformat(call["finished_at"]).timestamp() * 1000 for call in calls]
    took = [(kinds[at], ends[at] - ends[at - 1]) for at in range(1, len(ends))]
    return {name: statistics.median(ms for kind, ms in took if kind == name) for name in CALLS}


def alternating(one: Callable[[], Any], other: Callable[[], Any]) -> tuple[list[Any], list[Any]]:
    times: tuple[list[Any], list[Any]] = ([], [])
    for _ in range(ROUNDS):
        for work, found in zip((one, other), times, strict=True):
            subprocess.run(["sync"], check=True)
            found.append(work())
    return times


def rows(server: Server, root: Path) -> Iterator[tuple[str, float, float, float]]:
    """Each has a measure, its time without a draft and with one, and the target for that."""
    workspace = server.post("workspaces/", name=root.parent.name, path=str(root))["id"]
    plain, drafts = alternating(
        partial(time_of_cp, root), partial(time_of_a_draft, server, workspace)
    )
    copy = statistics.median(plain)
    yield "Ready, against `cp -a`", copy, statistics.median(drafts), 1.5 * copy + 500
    yield "The same, the first time", plain[0], drafts[0], 1.5 * plain[0] + 500
    calls = partial(times_of_calls, server, workspace)
    sides = alternating(partial(calls, draft=False), partial(calls, draft=True))
    for name in CALLS:
        in_place, in_a_draft = (statistics.median(run[name] for run in side) for side in sides)
        yield f"{name}, against in place", in_place, in_a_draft, in_place


def main() -> None:
    print("| Files | Of them tracked | Measure | Without | Draft | Ratio | Target, at most |")
    print("|---|---|---|---|---|---|---|")
    for own, installed in WORKSPACES:
        with serving() as server, tempfile.TemporaryDirectory() as folder:
            plant(root := Path(folder, "project"), own, installed)
            commit_all(root)
            for name, plain, draft, target in rows(server, root):
                print(
                    f"| {own + installed:,} | {own:,} | {name} | {plain:,.0f} ms | {draft:,.0f} ms "
                    f"| {draft / plain:.2f} | {target:,.0f} ms |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
