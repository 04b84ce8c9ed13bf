"""Helix and its peers, side by side in one run: `python -m benchmarks [PART ...]`.

It needs the extra `bench`. Set TMPDIR to a real disk, as a sync costs nothing on tmpfs.
"""

import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator

from benchmarks import crowd, latency
from benchmarks.measures import Figures
from benchmarks.server import serving

ROUNDS = 7
Row = tuple[str, str, str]  # a measure, its figure and its target
TURNS_IN = {
    "Helix": ["benchmarks.turns"],
    "Helix, planner inline": ["benchmarks.turns", "--inline"],
    "LangGraph, delta channel": ["benchmarks.peers", "langgraph"],
    "DBOS, WAL": ["benchmarks.peers", "dbos"],
}


def turns() -> Iterator[Row]:
    """Medians of alternating rounds, each in a fresh process."""
    times = defaultdict(list)
    stored = {}
    for _ in range(ROUNDS):
        for count in (100, 1000):
            for name, module in TURNS_IN.items():
                printed = subprocess.check_output([sys.executable, "-m", *module, str(count)])
                found: Figures = json.loads(printed.splitlines()[-1])
                times[name, count].append(found["milliseconds"])
                stored[name] = found["kilobytes"]
    took = {key: statistics.median(each) for key, each in times.items()}
    for name in TURNS_IN:
        figures = f"{took[name, 100]:.2f} and {took[name, 1000]:.2f} ms; {stored[name]:.1f} KB"
        target = "3 KB" if name == "Helix" else ""
        yield f"{name}: a turn at 100 and 1,000 turns; stored", figures, target
    for name in list(TURNS_IN)[:2]:
        ratios = (
            took[name, n] / min(took[peer, n] for peer in list(TURNS_IN)[2:]) for n in (100, 1000)
        )
        yield f"{name}, against the fastest peer", " and ".join(f"{r:.2f}" for r in ratios), "1.0"
    yield (
        "Helix, 1,000 turns against 100",
        f"{took['Helix', 1000] / took['Helix', 100]:.2f}",
        "1.15",
    )


def latencies() -> Iterator[Row]:
    with serving() as server:
        yield "Warm start to healthy", f"{latency.warm_start(server):.1f} s", "3 s"
        yield "Decision to tool, p95", f"{latency.decision_to_tool(server) * 1000:.0f} ms", "30 ms"
        watched = latency.event_to_watchers(server) * 1000
        yield f"Event to {latency.WATCHERS} watchers, p95", f"{watched:.0f} ms", "50 ms"
        yield "A killed worker's run going again", f"{latency.recovery(server):.1f} s", "15 s"


def idle() -> Iterator[Row]:
    with serving() as server:
        yield (
            f"Idle CPU, {latency.WAITING:,} runs at cards",
            f"{latency.idle_cpu(server):.2%}",
            "1%",
        )


def many() -> Iterator[Row]:
    found = crowd.measure()
    lead = f"{crowd.RUNS:,} runs at once"
    yield f"{lead}: completed", f"{found.completed:,}, in {found.seconds:.0f} s", "all"
    yield f"{lead}: memory", f"{found.megabytes:.0f} MB", "1 GB"
    yield f"{lead}: API, p95", f"{found.api_p95_ms:.0f} ms", "250 ms"


def main() -> None:
    parts = {part.__name__: part for part in (turns, latencies, idle, many)}
    if not set(wanted := sys.argv[1:] or parts) <= set(parts):
        raise SystemExit(f"The parts are: {', '.join(parts)}.")
    print("| Measure | Figure | Target, at most |\n|---|---|---|")
    for name in wanted:
        for row in parts[name]():
            print(f"| {' | '.join(row)} |", flush=True)


main()
