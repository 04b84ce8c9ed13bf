"""How soon things happen on a real server. All figures are in seconds."""

import asyncio
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from datetime import datetime
from typing import Any

from websockets.asyncio.client import connect

from benchmarks.bench import p95, wait_for
from benchmarks.server import Server

WATCHERS = 100
WAITING = 10_000


def runbook(count: int, tool: str, **args: Any) -> str:
    return json.dumps(
        {"tasks": [{"id": f"t{n}", "tool": tool, "args": args} for n in range(count)]}
    )


def warm_start(server: Server) -> float:
    def again() -> float:
        server.stop()
        return server.start()

    return statistics.median(again() for _ in range(5))


def decision_to_tool(server: Server, samples: int = 100) -> float:
    """Time from just before a decision is sent until its tool starts, by the tool's own clock."""
    run = server.post(
        "runs/", workspace=server.workspace("clock"), runbook=runbook(samples + 1, "clock")
    )
    sent = []
    for choice in ("step_by_step", *["approve"] * (samples + 1)):
        time.sleep(0.15)  # so that asking for the next card does not compete with the last call
        (card,) = wait_for(
            lambda: server.get(f"approvals/?run={run['id']}&status=pending")["results"]
        )
        sent.append(time.time())
        server.post(f"approvals/{card['id']}/decision/", choice=choice, digest=card["digest"])
    wait_for(lambda: server.get(f"runs/{run['id']}/")["finished_at"])
    calls = server.get(f"runs/{run['id']}/calls/")["results"]
    started = [float(call["observations"][0]["output"]) for call in calls]
    return p95([tool - decided for tool, decided in zip(started[1:], sent[2:], strict=True)])


def event_to_watchers(server: Server) -> float:
    """Time from an event's timestamp, which precedes its commit, until a watcher reads it."""
    book = runbook(60, "wait", seconds=0.25)
    run = server.post("runs/", workspace=server.workspace("wait"), runbook=book)
    url = f"ws://127.0.0.1:{server.port}/ws/runs/{run['id']}/"

    async def watch(socket: Any, since: float) -> list[float]:
        delays = []
        async for message in socket:
            now, event = time.time(), json.loads(message)
            if (at := datetime.fromisoformat(event["at"]).timestamp()) > since:
                delays.append(now - at)
            if event["type"] == "run.status" and event["data"]["status"] == "completed":
                break
        return delays

    async def watch_all() -> list[list[float]]:
        async with AsyncExitStack() as stack:
            opening = (
                connect(url, additional_headers=server.login, proxy=None) for _ in range(WATCHERS)
            )
            sockets = [await stack.enter_async_context(each) for each in opening]
            return await asyncio.gather(*(watch(socket, time.time() + 1) for socket in sockets))

    return p95([delay for delays in asyncio.run(watch_all()) for delay in delays])


def recovery(server: Server) -> float:
    """Time until a killed worker's run goes on. Nothing survives to release its lease early."""
    book = runbook(1, "shell", command="sleep 600")
    run = server.post("runs/", workspace=server.workspace("shell"), runbook=book)["id"]

    def claims() -> int:
        events = server.get(f"runs/{run}/events/")["results"]
        return sum(e["type"] == "run.status" and e["data"]["status"] == "running" for e in events)

    wait_for(claims)
    worker = next(child for child in server.process.children() if child.name() == "helix worker")
    began = time.perf_counter()
    worker.kill()
    wait_for(lambda: claims() == 2)
    took = time.perf_counter() - began
    server.post(f"runs/{run}/cancel/")
    return took


def idle_cpu(server: Server, seconds: int = 60) -> float:
    """The share of one core that all the server's processes use together."""
    body = {"workspace": server.workspace("clock"), "runbook": runbook(1, "clock")}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: server.post("runs/", **body), range(WAITING)))
    wait_for(
        lambda: (
            not any(
                server.get(f"runs/?status={s}&limit=1")["results"] for s in ("queued", "running")
            )
        ),
        1,
    )
    if any(server.get(f"runs/?status={s}&limit=1")["results"] for s in ("completed", "failed")):
        raise SystemExit("Not every run waits at a card.")
    time.sleep(5)

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in server.family())

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds
