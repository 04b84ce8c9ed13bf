"""What users run, beside its peers: `python -m benchmarks.real_path [turn] [step]`.

Helix is a real `helix serve`. Each figure is a whole run, from its request to its end, divided by
its length. The rounds alternate, and the first is left out as a warm-up.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.bench import wait_for
from benchmarks.server import Server, free_port, serving

LENGTH = 100
ROUNDS = 7
Times = tuple[float, float]  # milliseconds for each turn or step: by the clock, and of CPU


def plant_files(folder: Path) -> None:
    for number in range(LENGTH):
        lines = (f"Line {line} of the file {number}.\n" for line in range(5))
        (folder / f"file{number}.txt").write_text("".join(lines))


@contextmanager
def model_server() -> Iterator[str]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.model_server", str(port), str(LENGTH)]
    process = psutil.Popen(command)
    try:
        wait_for(process.net_connections)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def in_helix(server: Server, **body: Any) -> Times:
    cpu = server.cpu_seconds()
    budget = {"turns": 2 * LENGTH}
    route = f"runs/{server.post('runs/', budget=budget, **body)['id']}/"
    ended = ("completed", "failed", "waiting")
    wait_for(lambda: server.get(route)["status"] in ended, 0.5)
    cpu = server.cpu_seconds() - cpu
    run = server.get(route)
    calls = server.get(f"{route}calls/?limit={2 * LENGTH}")["results"]
    reads = [call for call in calls if "of the file" in call["observations"][0]["output"]]
    if run["status"] != "completed" or len(reads) != LENGTH:
        raise SystemExit(f"The run is {run['status']}, after {len(reads)} reads.")
    began, finished = (datetime.fromisoformat(run[name]) for name in ("created_at", "finished_at"))
    return (finished - began).total_seconds() * 1000 / LENGTH, cpu * 1000 / LENGTH


def langchain_agent(url: str, folder: Path, database: sqlite3.Connection) -> Callable[[], Times]:
    """`create_agent` as its docs give it, with every checkpoint written before the next step."""
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    def read_file(path: str) -> str:
        """Read a file."""
        return (folder / path).read_text()

    settings: dict[str, Any] = {"model": "scripted", "base_url": url, "api_key": "none"}
    agent: Any = create_agent(
        ChatOpenAI(**settings), [read_file], checkpointer=SqliteSaver(database)
    )

    def run() -> Times:
        config = {"configurable": {"thread_id": str(time.time())}, "recursion_limit": 10**6}
        began, cpu = time.perf_counter(), time.process_time()
        state = agent.invoke({"messages": ["Read the files."]}, config, durability="sync")
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
        if sum("of the file" in message.content for message in state["messages"]) != LENGTH:
            raise SystemExit("LangChain's agent has not read the files.")
        return seconds * 1000 / LENGTH, cpu * 1000 / LENGTH

    return run


def peers_step(peer: str) -> Times:
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.peers", peer, str(LENGTH)])
    figures = json.loads(printed.splitlines()[-1])
    return figures["milliseconds"], figures["cpu_milliseconds"]


def compare(title: str, target: float, ways: Mapping[str, Callable[[], Times]]) -> None:
    """The first way is Helix's, and it is compared with the fastest of the others."""
    rounds = [{name: way() for name, way in ways.items()} for _ in range(ROUNDS + 1)][1:]
    clock, cpu = (
        {name: statistics.median(each[name][index] for each in rounds) for name in ways}
        for index in (0, 1)
    )
    helix, *peers = ways
    for name in ways:
        ratio = clock[helix] / min(clock[peer] for peer in peers)
        verdict = f"{ratio:.2f} | {target}" if name == helix else " | "
        print(f"| {title} | {name} | {clock[name]:.1f} ms | {cpu[name]:.1f} ms | {verdict} |")


def main() -> None:
    parts = sys.argv[1:] or ["turn", "step"]
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        del os.environ[name]  # these would switch tracing on
    with (
        model_server() as url,
        serving(
            HELIX_MODEL="openai:scripted", HELIX_MODEL_BASE_URL=url, HELIX_MODEL_CONTEXT="200000"
        ) as server,
        tempfile.TemporaryDirectory(prefix="helix-peer-") as place,
        closing(sqlite3.connect(Path(place, "peer.sqlite3"), check_same_thread=False)) as database,
    ):
        workspace = server.post("workspaces/", name="bench")
        folder = Path(workspace["path"])
        plant_files(folder)
        run = partial(in_helix, server, workspace=workspace["id"])
        print("| Measure | In | Time | CPU | Ratio | Target, at most |\n|---|---|---|---|---|---|")
        ways: dict[str, Callable[[], Times]]
        if "turn" in parts:
            ways = {
                "Helix": partial(run, goal="Read the files."),
                "LangChain": langchain_agent(url, folder, database),
            }
            compare("A model's turn", 0.75, ways)
        if "step" in parts:
            steps = [
                {"id": f"t{n}", "tool": "read_file", "args": {"path": f"file{n}.txt"}}
                for n in range(LENGTH)
            ]
            ways = {
                "Helix": partial(run, runbook=json.dumps({"tasks": steps})),
                "LangGraph": partial(peers_step, "langgraph"),
                "DBOS": partial(peers_step, "dbos"),
            }
            compare("A runbook's step", 1.5, ways)


if __name__ == "__main__":
    main()
