"""A thousand runs at once, each waiting five seconds on a model server at every turn."""

import asyncio
import json
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from benchmarks.bench import milliseconds, p95
from benchmarks.server import free_port, serving

RUNS = 1000
THINKING_SECONDS = 5


@dataclass(frozen=True)
class Crowd:
    completed: int
    megabytes: float  # the peak, with shared pages counted once
    api_p95_ms: float
    seconds: float


class ModelServer:
    """A model that answers only once all runs have asked. Each run lists files twice, then ends."""

    def __init__(self, runs: int = RUNS) -> None:
        self.runs = runs
        self.port = free_port()
        self.asked = 0
        self.all_there = asyncio.Event()
        threading.Thread(target=asyncio.run, args=[self.serve()], daemon=True).start()

    async def serve(self) -> None:
        server = await asyncio.start_server(
            self.answer, "127.0.0.1", self.port, backlog=2 * self.runs
        )
        await server.serve_forever()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self.asked += 1
        if self.asked == self.runs:
            self.all_there.set()
        await self.all_there.wait()
        await asyncio.sleep(THINKING_SECONDS)
        writer.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
        )
        writer.write(f"data: {json.dumps(self.reply_to(body))}\n\ndata: [DONE]\n\n".encode())
        writer.close()

    def call_in(self, turn: int, body: bytes) -> tuple[str, str]:
        return ("list_files", "{}") if turn < 2 else ("helix_finish", '{"summary": "Done."}')

    def reply_to(self, body: bytes) -> dict[str, Any]:
        turn = sum(message["role"] == "tool" for message in json.loads(body)["messages"])
        name, args = self.call_in(turn, body)
        if b'"helix_verdict"' in body:
            name, args = "helix_verdict", '{"met": true, "reason": "It is."}'
        call = {
            "index": 0,
            "id": f"c{turn}",
            "type": "function",
            "function": {"name": name, "arguments": args},
        }
        choice = {"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        return {
            "id": "r",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }


def measure() -> Crowd:
    """Run the crowd, and time the API throughout: first the starts, then reads and writes."""
    model = ModelServer()
    began = time.perf_counter()
    settings = {"HELIX_MODEL": "openai:m", "HELIX_MODEL_BASE_URL": f"http://127.0.0.1:{model.port}"}
    with serving(**settings) as server:
        workspace = server.workspace("list_files")
        peak = 0
        runs: list[str] = []

        def start() -> None:
            runs.append(server.post("runs/", workspace=workspace, goal="Look around")["id"])

        def busy() -> bool:
            states = ("queued", "running", "sleeping")
            return any(server.get(f"runs/?status={each}&limit=1")["results"] for each in states)

        starting = [milliseconds(start) for _ in range(RUNS)]
        reading, writing = [], []
        while busy():
            for _ in range(5):
                reading.append(milliseconds(lambda: server.get(f"runs/{runs[-1]}/")))
                writing.append(
                    milliseconds(lambda: server.post("conversations/", workspace=workspace))
                )
                time.sleep(0.1)
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in server.family()))
        states = Counter(run["status"] for run in server.get(f"runs/?limit={RUNS}")["results"])
        slowest = max(map(p95, (starting, reading, writing)))
        return Crowd(states["completed"], peak / 1e6, slowest, time.perf_counter() - began)
