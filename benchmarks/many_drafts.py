"""Two hundred runs at once, each in its own draft, on PostgreSQL and Redis with two workers.

    python -m benchmarks.many_drafts [--runs 200] [--files 200]

The model answers only once every run has its draft. Each run then writes a file, adds to it with a
command, and is reviewed and merged into the one folder. The API is timed throughout.
"""

import json
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
import psutil

from benchmarks.bench import p95, plant, wait_for
from benchmarks.crowd import ModelServer
from benchmarks.drafts import commit_all, drafts_of
from benchmarks.server import Server, serving
from tests.support import programs

TARGET_MS = 250
MOST_CONNECTIONS = 100  # PostgreSQL's default
PATIENCE_SECONDS = 900


class Writer(ModelServer):
    def call_in(self, turn: int, body: bytes) -> tuple[str, str]:
        name = re.findall(r"note-\d+", body.decode())[0]
        task = {"id": "write", "title": "Write", "done_when": "It is written."}
        script = [
            ("helix_plan", {"tasks": [task]}),
            ("write_file", {"path": name, "content": "one\n"}),
            ("shell", {"command": f"echo two >> {name}"}),
            ("helix_task_done", {"id": "write", "summary": "Done."}),
            ("helix_finish", {"summary": "Done."}),
        ]
        tool, args = script[min(turn, len(script) - 1)]
        return tool, json.dumps(args)


class Operator:
    """Starts the runs and approves their reviews, and keeps the time of each request."""

    def __init__(self, server: Server, postgres: Any, root: Path) -> None:
        self.server, self.postgres = server, postgres
        self.workspace = server.post("workspaces/", name="bench", path=str(root))["id"]
        self.times: dict[str, list[float]] = defaultdict(list)
        self.most_drafts = self.most_connections = 0

    def ask(self, kind: str, route: str, **body: Any) -> Any:
        began = time.perf_counter()
        answer = self.server.post(route, **body) if body else self.server.get(route)
        self.times[kind].append((time.perf_counter() - began) * 1000)
        return answer

    def start(self, number: int) -> str:
        body = {"workspace": self.workspace, "draft": True, "autonomy": "full"}
        return str(self.ask("start a run", "runs/", goal=f"Write note-{number}", **body)["id"])

    def see_through(self, runs: list[str]) -> None:
        deadline, left = time.monotonic() + PATIENCE_SECONDS, list(runs)
        while left and time.monotonic() < deadline:
            for card in self.ask("list cards", "approvals/?status=pending&limit=10")["results"]:
                if card["kind"] != "review":
                    raise SystemExit(f"A run stopped at a card: {card['reasons']}")
                route = f"approvals/{card['id']}/decision/"
                self.ask("approve a review", route, choice="approve", digest=card["digest"])
            while left and self.ask("read a run", f"runs/{left[-1]}/")["finished_at"]:
                left.pop()
            self.ask("list runs", "runs/?limit=20")
            self.note_the_peaks()
            time.sleep(0.3)

    def note_the_peaks(self) -> None:
        clients = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        connections = self.postgres.ask(clients, "postgres")[0][0] - 1
        self.most_connections = max(self.most_connections, connections)
        drafts = len(list(drafts_of(self.server).glob("*/start.json")))
        self.most_drafts = max(self.most_drafts, drafts)


@contextmanager
def installation(model: ModelServer) -> Iterator[tuple[Server, Any]]:
    """`helix serve`, and a second worker beside it."""
    with ExitStack() as stack:
        postgres = programs.Postgres(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = programs.Redis()
        stack.enter_context(postgres.running(f"max_connections={MOST_CONNECTIONS}"))
        stack.enter_context(redis.running())
        server = stack.enter_context(
            serving(
                HELIX_DATABASE_URL=postgres.url("postgres"),
                HELIX_REDIS_URL=redis.url,
                HELIX_MODEL="openai:m",
                HELIX_MODEL_BASE_URL=f"http://127.0.0.1:{model.port}",
            )
        )
        command = [*server.command, "worker"]
        worker = stack.enter_context(
            psutil.Popen(command, env=server.env, stdout=subprocess.DEVNULL)
        )
        stack.callback(worker.terminate)
        wait_for(lambda: postgres.ask("SELECT count(*) FROM runs_lease", "postgres") == [(2,)], 0.5)
        yield server, postgres


@click.command()
@click.option("--runs", default=200, show_default=True)
@click.option("--files", default=200, show_default=True, help="In the workspace.")
def main(runs: int, files: int) -> None:
    with tempfile.TemporaryDirectory() as folder, installation(Writer(runs)) as (server, postgres):
        plant(root := Path(folder), files, 0)
        commit_all(root)
        click.echo("Both workers are ready.", err=True)
        operator, began = Operator(server, postgres, root), time.monotonic()
        operator.see_through([operator.start(number) for number in range(runs)])
        seconds = time.monotonic() - began
        if seconds < PATIENCE_SECONDS:  # otherwise some runs still have their drafts
            wait_for(lambda: not any(drafts_of(server).glob("*")), 0.3)
        tidying = time.monotonic() - began - seconds
        states = Counter(run["status"] for run in server.get(f"runs/?limit={runs}")["results"])
        merged = sum(note.read_text() == "one\ntwo\n" for note in root.glob("note-*"))
    print(f"| {runs} runs in drafts of {files} files | Figure | Target |\n|---|---|---|")
    print(f"| Completed | {states['completed']} | {runs} |")
    print(f"| Files merged into the folder | {merged} | {runs} |")
    print(f"| Most drafts at once | {operator.most_drafts} | {runs} |")
    for kind, times in operator.times.items():
        print(f"| API's p95: {kind} ({len(times)} times) | {p95(times):.0f} ms | {TARGET_MS} ms |")
    print(f"| Most connections to PostgreSQL | {operator.most_connections} | |")
    print(f"| Until the last run had ended | {seconds:.0f} s | |")
    print(f"| Then, until the last copy was removed | {tidying:.0f} s | |")
    if not states["completed"] == merged == runs:
        raise SystemExit(f"Not every run did its work: {dict(states)}")


if __name__ == "__main__":
    main()
