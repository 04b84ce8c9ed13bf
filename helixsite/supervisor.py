"""Keeping the web and worker processes alive, and leaving none behind."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

from runs.cluster.lifeline import Lifeline

_LONGEST_DELAY = 10
_SETTLED_SECONDS = 10
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Child:
    """A forked process, so that Helix is loaded only once. `main` returns its exit code."""

    name: str
    main: Callable[[], int | None]
    process: BaseProcess | None = None
    started_at: float = 0
    delay: float = 0
    due_at: float = 0

    def tend(self, lifeline: Lifeline) -> None:
        """Start the process if it is not running, after a growing delay if it keeps crashing."""
        now = time.monotonic()
        if self.process and (code := self.process.exitcode) is not None:
            with suppress(OSError):  # unbuffered, or a full disk would fail the next fork's flush
                os.write(1, f"The {self.name} process ended ({code}); restarting it.\n".encode())
            self.kill()
            crashing = now - self.started_at < _SETTLED_SECONDS
            self.delay = min(self.delay * 2 or 0.1, _LONGEST_DELAY) if crashing else 0
            self.due_at = now + self.delay
        if self.process is None and now >= self.due_at:
            self.started_at = now
            process = multiprocessing.get_context("fork").Process(
                target=self._live, args=[lifeline]
            )
            # Block the signals until the child has reset our handlers, or it would miss them.
            signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
            try:
                process.start()
                self.process = process
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def kill(self) -> None:
        """End it and whatever it forked."""
        if self.process and self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()  # it may have no group of its own yet
            self.process.join()
            self.process = None

    def _live(self, lifeline: Lifeline) -> None:
        os.setsid()
        for stop_signal in _signals_to_handle():
            signal.signal(stop_signal, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        lifeline.hold()
        with suppress(OSError):
            Path("/proc/self/comm").write_text(f"helix {self.name}")  # what top and pstree show
        sys.exit(self.main())


def supervise(children: Sequence[Child], patience: float) -> None:
    """Keep the children running until SIGTERM or SIGINT.

    They then get `patience` seconds to stop. A second signal kills them at once.
    """
    stop, hurry = threading.Event(), threading.Event()
    lifeline = Lifeline()
    for stop_signal in _signals_to_handle():
        signal.signal(stop_signal, lambda *_: (hurry if stop.is_set() else stop).set())
    gc.freeze()  # or the first collection in each child would copy every page
    try:
        while not stop.is_set():
            for child in children:
                child.tend(lifeline)
            time.sleep(0.2)
        running = [child.process for child in children if child.process]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and not hurry.is_set():
            if not any(process.is_alive() for process in running):
                break
            time.sleep(0.05)
    finally:
        for child in children:
            child.kill()


def _signals_to_handle() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [each for each in _STOP_SIGNALS if each != signal.SIGHUP or not under_nohup]
