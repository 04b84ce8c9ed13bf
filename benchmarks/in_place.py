"""What an approved `curl` costs in place, in a workspace of 100,000 tracked files.

    python -m benchmarks.in_place [--files N]

A real server runs a `curl` that overwrites a tracked file with a download from the loopback. Each
round is a new run, so it finds nothing that an earlier one has kept. The run is then undone.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks import gateway
from benchmarks.bench import plant, wait_for
from benchmarks.drafts import commit_all
from benchmarks.server import Server, serving
from benchmarks.shell_step import cpu_seconds

ROUNDS = 5
OVERWRITTEN = "src/p0/m0/f0.js"


class Round(NamedTuple):
    to_the_card: float  # seconds from the request
    to_the_result: float  # seconds from the approval
    cpu: float  # seconds, for both
    kept: float  # megabytes


def measure(server: Server, workspace: str, root: Path, url: str) -> Round:
    original = (root / OVERWRITTEN).read_bytes()
    curl = {"tool": "shell", "args": {"command": f"curl -fsS -o {OVERWRITTEN} {url}/1"}}
    # The second card holds the run, so that what it has kept can be weighed.
    runbook = yaml.safe_dump({"tasks": [{"id": "measured", **curl}, {"id": "held", **curl}]})
    cpu_before, began = cpu_seconds(server), time.perf_counter()
    run = server.post("runs/", workspace=workspace, runbook=runbook, autonomy="full")["id"]
    if (card := next_card(server, run))["kind"] == "plan":
        decide(server, card, "step_by_step")
        card = next_card(server, run)
    asked = time.perf_counter()
    decide(server, card, "approve")
    wait_for(lambda: server.get(f"runs/{run}/calls/")["results"][0]["finished_at"])
    ended, cpu = time.perf_counter(), cpu_seconds(server) - cpu_before
    if (root / OVERWRITTEN).stat().st_size != gateway.MEGABYTE:
        raise SystemExit("The download did not arrive.")
    next_card(server, run)
    kept = megabytes_only_in(Path(server.env["HELIX_HOME"], "scratch", run))
    server.post(f"runs/{run}/cancel/")
    wait_for(lambda: server.get(f"runs/{run}/")["status"] == "cancelled")
    server.post(f"runs/{run}/undo/")
    if (root / OVERWRITTEN).read_bytes() != original:
        raise SystemExit("Undo did not bring the file back.")
    time.sleep(0.1)
    subprocess.run(["git", "update-index", "--refresh"], cwd=root, check=True)  # clean again
    return Round(asked - began, ended - asked, cpu, kept)


def next_card(server: Server, run: str) -> Any:
    return wait_for(lambda: server.get(f"approvals/?run={run}&status=pending")["results"])[0]


def decide(server: Server, card: Any, choice: str) -> None:
    server.post(f"approvals/{card['id']}/decision/", choice=choice, digest=card["digest"])


def megabytes_only_in(folder: Path) -> float:
    """A hard link to one of git's objects takes no room."""
    found = (path.lstat() for path in folder.rglob("*"))
    return sum(each.st_blocks * 512 for each in found if each.st_nlink == 1) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    files = parser.parse_args().files
    with gateway.serving() as url, serving() as server, tempfile.TemporaryDirectory() as folder:
        plant(root := Path(folder, "project"), files, 0)
        commit_all(root)
        subprocess.run(["sync"], check=True)
        workspace = server.post("workspaces/", name="bench", path=str(root))["id"]
        first, *later = [measure(server, workspace, root, url) for _ in range(ROUNDS)]
    print(f"| {files:,} tracked files | To the card | Approval to result | Target | CPU | Kept |")
    print("|---|---|---|---|---|---|")
    typical = Round(*map(statistics.median, zip(*later, strict=True)))
    for name, each in (("A server's first run", first), ("Later runs", typical)):
        print(
            f"| {name} | {each.to_the_card:.2f} s | {each.to_the_result:.2f} s | under 2 s "
            f"| {each.cpu:.2f} s | {each.kept:.0f} MB |"
        )


if __name__ == "__main__":
    main()
