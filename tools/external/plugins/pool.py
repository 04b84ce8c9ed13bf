"""The processes that run plug-ins, one call at a time each. A thread could not be stopped."""

import atexit
import json
import os
import select
import signal
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE
from typing import Any

from tools.core.errors import Interrupted, ToolError

_MOST_IDLE = 4
_TICK_MS = 100


class Crashed(ToolError):
    """The plug-in raised something other than a ToolError."""


@dataclass(frozen=True)
class Address:
    source: str
    attribute: str
    method: str = ""


class _Host:
    def __init__(self, wrapper: tuple[str, ...]) -> None:
        command = [*wrapper, sys.executable, "-P", "-m", "tools.external.plugins.host"]
        self.process: Any = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, start_new_session=True
        )
        assert self.process.stdout
        self.readable = select.poll()
        self.readable.register(self.process.stdout, select.POLLIN)

    def exchange(self, request: dict[str, Any], checkpoint: Callable[[], None]) -> dict[str, Any]:
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        while not self.readable.poll(_TICK_MS):
            checkpoint()
            if self.process.poll() is not None:  # a child of its own may hold the pipe open
                break
        else:
            if (line := self.process.stdout.readline()).endswith(b"\n"):
                return dict(json.loads(line))
        raise Interrupted(f"The plug-in's process ended with {self.process.wait()}.")

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(OSError), self.process:
            pass


_idle: defaultdict[tuple[str, ...], deque[_Host]] = defaultdict(deque)  # by wrapper
os.register_at_fork(after_in_child=_idle.clear)


def ask(
    address: Address,
    action: str,
    given: dict[str, Any],
    checkpoint: Callable[[], None],
    wrapper: tuple[str, ...] = (),
) -> Any:
    """Send a request to a plug-in's process, and return its answer.

    `wrapper` comes from `Sandbox.without_effects`, if the plug-in is to have no effect. Raises
    ToolError. Interrupted is raised only once the plug-in and all that it started are dead.
    """
    host = _take(wrapper)
    try:
        answer = host.exchange({"address": vars(address), "action": action, **given}, checkpoint)
    except BaseException:
        host.end()
        raise
    if len(_idle[wrapper]) < _MOST_IDLE:
        _idle[wrapper].append(host)
    else:
        host.end()
    if "crash" in answer:
        raise Crashed(answer["crash"])
    if "error" in answer:
        raise ToolError(answer["error"])
    return answer["result"]


@atexit.register
def close() -> None:
    for hosts in _idle.values():
        while hosts:
            hosts.pop().end()


def _take(wrapper: tuple[str, ...]) -> _Host:
    with suppress(IndexError):
        while (host := _idle[wrapper].pop()).process.poll() is not None:
            host.end()
        return host
    return _Host(wrapper)
