"""A real `helix serve` with default settings, for the benchmarks that cross processes."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.bench import wait_for

_PLUGIN = """
import time
from helix_operator.plugins import tool

@tool(risk="write")
def clock() -> float:
    return time.time()
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, home: Path, settings: dict[str, str]) -> None:
        foreign = ("HELIX_", "OTEL_", "PYTHONDONTWRITEBYTECODE")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self.env |= {"HELIX_HOME": str(home), "HELIX_API_RATE": "1e9", **settings}
        (home / "plugins").mkdir()
        (home / "plugins/clock.py").write_text(_PLUGIN)
        self.command = [sys.executable, "-P", "-m", "helixsite"]
        self.port = free_port()
        self.helix("user", "add", "bench", "--admin")
        self.login = {"Authorization": f"Bearer {self.helix('token', 'create', 'bench')}"}
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            headers=self.login,
            trust_env=False,
            timeout=60,
        )

    def helix(self, *arguments: str) -> str:
        command = [*self.command, *arguments]
        return subprocess.check_output(
            command, env=self.env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True
        ).strip()

    def start(self) -> float:
        """Start the server, and return the seconds until it was healthy."""
        began = time.perf_counter()
        command = [*self.command, "serve", "--port", str(self.port)]
        self.process = psutil.Popen(command, env=self.env, stdout=subprocess.DEVNULL)

        def healthy() -> bool:
            with suppress(httpx.TransportError):
                return self.http.get("/healthz").is_success
            return False

        wait_for(healthy, 0.02)
        return time.perf_counter() - began

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:4]) for each in self.family())

    def get(self, route: str) -> Any:
        return self.http.get(f"/api/v1/{route}").raise_for_status().json()

    def post(self, route: str, **body: Any) -> Any:
        return self.http.post(f"/api/v1/{route}", json=body).raise_for_status().json()

    def workspace(self, *grants: str) -> str:
        return str(self.post("workspaces/", name="bench", grants=grants)["id"])


@contextmanager
def serving(**settings: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="helix-bench-") as home:
        server = Server(Path(home), settings)
        server.start()
        try:
            yield server
        finally:
            server.stop()
