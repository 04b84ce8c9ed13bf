"""Running one command to its end, and leaving none of its processes behind."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

import psutil

from tools.context import Context
from tools.errors import Interrupted
from tools.sandbox.limits import Watch
from tools.sandbox.output import Output

_TICK = 0.1
# Standard error joins standard output inside, which leaves bubblewrap's own stream for its
# complaints and for two words from this wrapper. The process limit is only a backstop for a
# fork bomb between two measurements. `kill -0 -1` sends nothing; it asks if any process is left.
_CONFINED = """
echo helix:started >&2
ulimit -c 0 -u "$2" 2>/dev/null
"$BASH" -c "$1" bash 2>&1
code=$?
kill -0 -1 2>/dev/null && echo helix:children >&2
exit $code
"""
# With no sandbox to die with us, a watcher ends the group when our end of its input closes.
_UNCONFINED = """
echo helix:started >&2
exec 3<&0
(trap '' INT; read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &
exec "$BASH" -c "$1" bash </dev/null 2>&1 3<&-
"""


class DidNotStart(Exception):
    """The sandbox could not be set up, so the command never ran."""


@dataclass(frozen=True)
class Ended:
    output: str
    exit_code: int
    left_children: bool
    interruption: str  # why we stopped it, if we did


def run(
    command: str,
    context: Context,
    *,
    sandbox: Sequence[str],
    variables: Mapping[str, str],
    grace: float = 0,
) -> Ended:
    """`sandbox` is bubblewrap's command line, or empty. `grace`: seconds from SIGINT to SIGKILL."""
    bash = shutil.which("bash", path=os.defpath) or "bash"
    script = [bash, "-c", _CONFINED if sandbox else _UNCONFINED, bash, command]
    output, aside = Output(context.redactor), bytearray()
    line = [*script, str(context.limits.processes * 16)]
    with _started(line, context, sandbox, variables) as process:
        streams = _Streams(process, output, aside)
        interruption = _watch(process, streams, context)
        if interruption and grace:
            _interrupt(process, streams, grace, confined=bool(sandbox))
        streams.read(0)
        held_open = not sandbox and streams.open
    if b"helix:started" not in aside and not interruption:
        raise DidNotStart(aside.decode(errors="replace").strip() or "it gave no reason")
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Ended(output.text(), code, held_open or b"helix:children" in aside, interruption)


def settings_file(variables: Mapping[str, str]) -> IO[bytes]:
    """Variables for bubblewrap's `--args`.

    On its command line, every user of this machine could read a credential. In its own environment,
    a workspace's LD_PRELOAD would act outside the sandbox.
    """
    in_memory = "/dev/shm"  # not `os.memfd_create`, which portable builds of Python lack
    folder = in_memory if os.access(in_memory, os.W_OK) else None
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    words = ["--clearenv", *(word for item in variables.items() for word in ("--setenv", *item))]
    file.write(b"".join(os.fsencode(word) + b"\0" for word in words))
    file.seek(0)
    return file


@contextmanager
def _started(
    line: list[str], context: Context, sandbox: Sequence[str], variables: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    with ExitStack() as stack:
        passed = [stack.enter_context(settings_file(variables)).fileno()] if sandbox else []
        # --die-with-parent follows the thread that starts the process, so this one waits for it.
        process = subprocess.Popen(
            [*sandbox, "--args", str(*passed), "--", *line] if sandbox else line,
            stdin=subprocess.DEVNULL if sandbox else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=context.root,
            env={} if sandbox else variables,
            pass_fds=passed,
            start_new_session=True,
        )
        stack.enter_context(process)
        try:
            yield process
        finally:
            survivors = _descendants(process) if process.poll() is None else []
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            for survivor in survivors:
                with suppress(psutil.Error):
                    survivor.kill()


class _Streams:
    def __init__(self, process: subprocess.Popen[bytes], output: Output, aside: bytearray) -> None:
        assert process.stdout
        assert process.stderr
        self.output = output
        self.selector = selectors.PollSelector()
        self.selector.register(process.stdout, selectors.EVENT_READ, output.add)
        self.selector.register(
            process.stderr, selectors.EVENT_READ, lambda b: aside.extend(b[:999])
        )

    @property
    def open(self) -> bool:
        return bool(self.selector.get_map())

    def read(self, seconds: float) -> None:
        """Read until the time is up or both streams end; with no time, what is already there."""
        deadline = time.monotonic() + (seconds or _TICK)
        while self.open and (left := deadline - time.monotonic()) > 0:
            ready = self.selector.select(left if seconds else 0)
            if not ready:
                return
            for key, _ in ready:
                if chunk := os.read(key.fd, 1024 * 1024):
                    key.data(chunk)
                else:
                    self.selector.unregister(key.fd)


def _watch(process: subprocess.Popen[bytes], streams: _Streams, context: Context) -> str:
    """Wait for the command to end. Gives the reason if it has to be stopped instead."""
    watch, shown = Watch(context.limits, context.scratch), 0
    while not _ends_within(process, streams, _TICK):
        if streams.output.total != shown:
            shown = streams.output.total
            context.show_output(streams.output.latest())
        try:
            context.checkpoint()
        except Interrupted as stopped:
            return str(stopped)
        if breach := watch.breach(_descendants(process)):
            return breach
    return ""


def _ends_within(process: subprocess.Popen[bytes], streams: _Streams, seconds: float) -> bool:
    streams.read(seconds)
    if streams.open:
        return process.poll() is not None
    # Its streams close a moment before it can be reaped, and `wait` would oversleep that.
    deadline = time.monotonic() + seconds
    pause = 0.0001
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(pause := pause * 1.5)
    return process.returncode is not None


def _interrupt(
    process: subprocess.Popen[bytes], streams: _Streams, grace: float, *, confined: bool
) -> None:
    """Let the command release its locks and save its state, as Ctrl-C would."""
    if confined:
        # Not the whole group: bubblewrap would die of it, and take the command with it.
        for inner in _descendants(process)[1:]:
            with suppress(psutil.Error):
                inner.send_signal(signal.SIGINT)
    else:
        os.killpg(process.pid, signal.SIGINT)
    deadline = time.monotonic() + grace
    while time.monotonic() < deadline and not _ends_within(process, streams, _TICK):
        pass


def _descendants(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    try:
        return psutil.Process(process.pid).children(recursive=True)
    except psutil.Error:
        return []
