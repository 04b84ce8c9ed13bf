"""What stands in for a sandbox where there is none. It ignores a spec's mounts and network."""

import os
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

from tools.core.orphans import DIE_WITH_HELIX
from tools.sandbox.base import CommandLine, Sandbox, Spec
from tools.sandbox.process import SAY_STARTED, Process, bash

_SCRIPT = f"""
{SAY_STARTED}
{DIE_WITH_HELIX}
exec "$@" </dev/null 2>&1 3<&-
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
        return CommandLine(spec.command, spec.variables)

    def without_effects(self) -> tuple[str, ...]:
        return ()


class _UnconfinedProcess(Process):
    def interrupt(self) -> None:
        os.killpg(self._child.pid, signal.SIGINT)

    def left_children(self) -> bool:
        """A child that is still running holds the output open."""
        return bool(self._streams.get_map())
