"""Calling a function in another process, which ends if the call takes too much time or memory.

This is for libraries whose work cannot be counted or stopped. A regular expression or a parser
written in C can keep every other thread of its process waiting for as long as it runs. The process
is no sandbox: it runs only our own functions.
"""

import atexit
import os
import pickle
import resource
import select
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import Any, TypeVar

from tools.core.allowance import Checkpoint, TooComplex, never_stop

T = TypeVar("T")

_MOST_IDLE = 2
_MOST_MEMORY = 1024**3
_TICK_MS = 50
# The child gets our `sys.path`, as Helix may run from a checkout that is not installed.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Child:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _PROGRAM, *sys.path]
        self.process: Any = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, start_new_session=True
        )
        assert self.process.stdout
        self.readable = select.poll()
        self.readable.register(self.process.stdout, select.POLLIN)

    def exchange(self, request: bytes, checkpoint: Checkpoint) -> tuple[Any, Exception | None]:
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            while not self.readable.poll(_TICK_MS):
                checkpoint()
            result, error = pickle.load(self.process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):  # the process has ended
            raise TooComplex from None
        return result, error

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:  # closes the pipes, and waits
            pass


_idle: deque[_Child] = deque()
os.register_at_fork(after_in_child=_idle.clear)


def isolated(call: Callable[[], T], seconds: float, checkpoint: Checkpoint = never_stop) -> T:
    """The result of `call`, which is a `functools.partial` of a function that needs no Django.

    Raises TooComplex once the call has used `seconds` of processor time. An exception from the call
    is raised again here.
    """
    request = pickle.dumps((call, seconds))
    child = _take()
    try:
        result, error = child.exchange(request, checkpoint)
    except BaseException:
        child.end()
        raise
    if len(_idle) < _MOST_IDLE:
        _idle.append(child)
    else:
        child.end()
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def _take() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.end()
        return child
    return _Child()


@atexit.register
def _close() -> None:
    while _idle:
        _idle.pop().end()


def serve() -> None:
    """Answers calls until the parent closes the pipe, or ends."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is already in force
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    while True:
        try:
            call, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends the process
        answer: tuple[Any, Exception | None]
        try:
            answer = call(), None
        except (MemoryError, RecursionError):
            answer = None, TooComplex()
        except Exception as error:
            answer = None, error
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(pickle.dumps(answer))
        sys.stdout.buffer.flush()
