"""What stands in for a sandbox where there is none. It ignores a spec's mounts and network."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass

from tools.core.orphans import DIE_WITH_HELIX
from tools.sandbox.base import Bind, CommandLine, Sandbox, Spec
from tools.sandbox.process import SAY_STARTED, Process, bash

_SCRIPT = f"""
{SAY_STARTED}
{DIE_WITH_HELIX}
exec "$@" </dev/null 2>&1 3<&-
"""
# The pipe is first opened for writing too, so that opening it for reading cannot block.
_KEEPING_INPUT = f"""
exec 4<&0 5<>"$0" <"$0" 5>&-
{DIE_WITH_HELIX}
exec "$@" <&4 3<&- 4<&-
"""


@dataclass(frozen=True)
class Unconfined(Sandbox):
    problem: str
    remedy: str

    def start(self, spec: Spec) -> Process:
        child = subprocess.Popen(
            [bash(), "-c", _SCRIPT, "bash", *spec.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=spec.cwd,
            env=spec.variables,
            start_new_session=True,
        )
        return _UnconfinedProcess(child)

    def command_line(self, spec: Spec, resources: ExitStack) -> CommandLine:
        # The program needs its input, and a library passes no other pipe on. So this one is named.
        pipe = os.path.join(resources.enter_context(tempfile.TemporaryDirectory()), "lifeline")
        os.mkfifo(pipe)
        resources.callback(os.close, os.open(pipe, os.O_RDWR))
        return CommandLine([bash(), "-c", _KEEPING_INPUT, pipe, *spec.command], spec.variables)

    def remount(self, pid: int, bind: Bind) -> bool:
        return True

    def without_effects(self) -> tuple[str, ...]:
        return ()


class _UnconfinedProcess(Process):
    def interrupt(self) -> None:
        os.killpg(self._child.pid, signal.SIGINT)

    def left_children(self) -> bool:
        """A child that is still running holds the output open."""
        return bool(self._streams.get_map())
