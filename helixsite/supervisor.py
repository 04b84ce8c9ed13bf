"""Keeping the web and worker processes alive, and leaving none behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

_LONGEST_DELAY = 10
_SETTLED_SECONDS = 10


@dataclass
class Child:
    """A `helix` subcommand. Its standard input is its lifeline: it ends when we do."""

    name: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    delay: float = 0
    due_at: float = 0

    def tend(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            print(f"The {self.name} process ended ({self.process.returncode}); restarting it.")
            self.kill()
            crashing = now - self.started_at < _SETTLED_SECONDS
            self.delay = min(self.delay * 2 or 0.1, _LONGEST_DELAY) if crashing else 0
            self.due_at = now + self.delay
        if self.process is None and now >= self.due_at:
            self.started_at = now
            # -P: a `tools` or `runs` folder in the current directory must not shadow ours.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "helixsite", *self.arguments, "--supervised"],
                stdin=subprocess.PIPE,
                pass_fds=self.descriptors,
                start_new_session=True,
            )

    def kill(self) -> None:
        """End it and whatever it forked."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


def supervise(children: Sequence[Child], patience: float) -> None:
    """Until SIGTERM or SIGINT. Children then get `patience` seconds, or until a second signal."""
    stop, hurry = threading.Event(), threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(stop_signal) is not signal.SIG_IGN or stop_signal != signal.SIGHUP:
            signal.signal(stop_signal, lambda *_: (hurry if stop.is_set() else stop).set())
    try:
        while not stop.is_set():
            for child in children:
                child.tend()
            time.sleep(0.2)
        running = [child.process for child in children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not hurry.is_set():
            if all(process.poll() is not None for process in running):
                break
            time.sleep(0.05)
    finally:
        for child in children:
            child.kill()
