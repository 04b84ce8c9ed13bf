"""A program that a sandbox has started: reading its output, and leaving none of it behind."""

import os
import selectors
import shutil
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import psutil

TICK_SECONDS = 0.1
# A sandbox starts its program through a short bash script, which joins the program's standard
# error to its standard output. That leaves the real standard error for the sandbox's complaints,
# and for this line, which tells that the sandbox was set up.
SAY_STARTED = "echo helix:started >&2"


class DidNotStart(Exception):
    """The sandbox could not be set up, so the program never ran."""


def bash() -> str:
    return shutil.which("bash", path=os.defpath) or "bash"


class Process(ABC):
    """When its `with` block ends, the program and all its descendants are killed."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdout
        assert child.stderr
        self.on_output: Callable[[bytes], None] = lambda chunk: None
        self._child = child
        self._messages = bytearray()  # of the sandbox and its script
        self._has_started = False
        self._streams = selectors.PollSelector()
        self._streams.register(child.stdout, selectors.EVENT_READ)
        self._streams.register(child.stderr, selectors.EVENT_READ)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        survivors = self.descendants() if self._child.poll() is None else []
        with self._child:  # closes its pipes, and waits for it
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            for survivor in survivors:
                with suppress(psutil.Error):
                    survivor.kill()

    @abstractmethod
    def interrupt(self) -> None:
        """Let the program release its locks and save its state, as Ctrl-C would."""

    @abstractmethod
    def left_children(self) -> bool:
        """Once the program has ended: whether a child of it was still running."""

    @property
    def exit_code(self) -> int:
        """The exit code as a shell would give it. It is known once the `with` block has ended."""
        code = self._child.returncode
        return code if code >= 0 else 128 - code

    def require_started(self) -> None:
        if not self._has_started:
            raise DidNotStart(
                self._messages.decode(errors="replace").strip() or "it gave no reason"
            )

    def descendants(self) -> list[psutil.Process]:
        try:
            return psutil.Process(self._child.pid).children(recursive=True)
        except psutil.Error:
            return []

    def ends_within(self, seconds: float) -> bool:
        """Wait up to `seconds` for the program to end, and pass its output on meanwhile."""
        self._read(seconds, wait=True)
        if self._streams.get_map():
            return self._child.poll() is not None
        # Its streams close a moment before it can be reaped, and `wait` would oversleep that.
        deadline = time.monotonic() + seconds
        pause = 0.0001
        while self._child.poll() is None and time.monotonic() < deadline:
            pause *= 1.5
            time.sleep(pause)
        return self._child.returncode is not None

    def wait_for_its_start(self, seconds: float) -> None:
        """The program begins only while this or `ends_within` is being called."""
        deadline = time.monotonic() + seconds
        while not self._has_started and time.monotonic() < deadline and not self.ends_within(0.01):
            pass

    def read_the_rest(self) -> None:
        """Pass on the output that is already there."""
        self._read(TICK_SECONDS, wait=False)

    def _read(self, seconds: float, *, wait: bool) -> None:
        deadline = time.monotonic() + seconds
        while self._streams.get_map() and (left := deadline - time.monotonic()) > 0:
            ready = self._streams.select(left if wait else 0)
            if not ready:
                return
            for stream, _ in ready:
                chunk = os.read(stream.fd, 1024 * 1024)
                if not chunk:
                    self._streams.unregister(stream.fd)
                elif stream.fileobj is self._child.stdout:
                    self.on_output(chunk)
                else:
                    self._take_message(chunk)

    def _take_message(self, chunk: bytes) -> None:
        self._messages += chunk[:999]
        if not self._has_started and b"helix:started" in self._messages:
            self._has_started = True
            self._let_it_begin()

    def _let_it_begin(self) -> None:  # noqa: B027
        """Called once the sandbox is set up."""
