"""What the gateway costs: its rate, its memory, and the time that it adds to a call.

    python -m benchmarks.gateway

Each command is a real `shell` call, once under `open` and once under `listed`. The two alternate.
The server is a process of its own on the loopback, and sends from memory as fast as it can.
"""

import multiprocessing
import socket
import ssl
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.bench import milliseconds
from tools.context import Context
from tools.core.blobs import Blobs
from tools.invoke import invoke
from tools.network.permits import Listed
from tools.registry import find_tool
from tools.sandbox.probe import find_sandbox
from tools.workspace.paths import WorkspacePaths

MEGABYTE = 1 << 20
DOWNLOAD_MEGABYTES, DOWNLOAD_ROUNDS, CALL_ROUNDS = 500, 9, 100
CURL = "curl -fsS -o /dev/null -w '%{speed_download}'"
WAYS = {
    "plain, as an HTTP proxy": "",
    "plain, in a tunnel": "--proxytunnel",
    "plain, ignoring the proxy": "--noproxy '*'",
}
Call = Callable[[str, bool], str]  # it takes a command and whether it is listed, and gives output


def serve(listener: socket.socket) -> None:
    """Answer `GET /N` with N megabytes."""
    block = bytes(MEGABYTE)
    while True:
        with listener.accept()[0] as client, suppress(OSError):
            size = int(client.recv(65536).split()[1][1:])
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (size * MEGABYTE))
            for _ in range(size):
                client.sendall(block)


def with_tls(listener: socket.socket) -> socket.socket:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as both:
        made = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=bench -keyout /dev/stdout"
        both.write(subprocess.run(made.split(), check=True, capture_output=True).stdout)
        both.flush()
        context.load_cert_chain(both.name)
    return context.wrap_socket(listener, server_side=True)


@contextmanager
def serving(*, tls: bool = False) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as plain:
        port = plain.getsockname()[1]
        listener = with_tls(plain) if tls else plain
        server = multiprocessing.get_context("fork").Process(target=serve, args=[listener])
        server.start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        finally:
            server.kill()


def caller(folder: Path) -> Call:
    shell, root, home = find_tool("shell"), folder / "project", folder / "helix"
    root.mkdir()

    def call(command: str, listed: bool) -> str:
        paths = WorkspacePaths(root, home, private_tmp=True, private_home=True)
        context = Context(paths, find_sandbox(), Blobs(home / "blobs"), home / "run")
        context.listed = Listed() if listed else None
        shell.assess(context, {"command": command})
        outcome = invoke(shell, {"command": command}, context)
        if not outcome.ok or bool(outcome.hosts) != listed:
            raise SystemExit(f"The call did not go as it should: {outcome.text}")
        return outcome.text

    return call


def rates(call: Call, command: str) -> tuple[float, float, float]:
    """Return the direct and the gateway's rate in MB/s, and the median of the rounds' ratios."""
    rounds = [
        [float(call(command, listed)) / 1e6 for listed in (False, True)]
        for _ in range(DOWNLOAD_ROUNDS)
    ]
    direct, through = map(statistics.median, zip(*rounds, strict=True))
    return direct, through, statistics.median(second / first for first, second in rounds)


def peak_memory(call: Call, command: str) -> float:
    """Return the most that this process, which has the gateway, held during the call, in MB."""
    done, seen = threading.Event(), [psutil.Process().memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            seen.append(psutil.Process().memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    call(command, True)
    done.set()
    watcher.join()
    return max(seen) / 1e6


def times(call: Call, command: str) -> tuple[float, float, float]:
    """Return a call's time under `open` and `listed`, and the median of the rounds' differences."""
    rounds = [
        (milliseconds(lambda: call(command, False)), milliseconds(lambda: call(command, True)))
        for _ in range(CALL_ROUNDS)
    ]
    direct, through = map(statistics.median, zip(*rounds, strict=True))
    return direct, through, statistics.median(second - first for first, second in rounds)


def main() -> None:
    with serving() as url, serving(tls=True) as secure, tempfile.TemporaryDirectory() as folder:
        call = caller(Path(folder))
        print("| Measure | Direct | Through the gateway | Figure | Target |\n|---|---|---|---|---|")
        direct, through, added = times(call, f"{CURL} {url}/0")
        print(f"| A call with one request | {direct:.1f} ms | {through:.1f} ms ", end="")
        print(f"| {added:.1f} ms more | at most 10 ms |")
        ways = {"with TLS": f"--insecure {secure}", **{k: f"{v} {url}" for k, v in WAYS.items()}}
        for way, arguments in ways.items():
            direct, through, ratio = rates(call, f"{CURL} {arguments}/{DOWNLOAD_MEGABYTES}")
            print(f"| A download, {way} | {direct:,.0f} MB/s | {through:,.0f} MB/s ", end="")
            print(f"| {ratio:.2f} | at least 0.5 |")
        small, large = (peak_memory(call, f"{CURL} {url}/{size}") for size in (50, 5000))
        print(f"| Peak memory, at 50 MB and 5 GB | | {small:.1f} and {large:.1f} MB ", end="")
        print(f"| {large - small:.1f} MB more | flat |")


if __name__ == "__main__":
    main()
