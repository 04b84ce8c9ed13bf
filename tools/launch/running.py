"""Running one command to its end, within the call's time and limits."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from tools.context import Context
from tools.core.errors import Interrupted
from tools.sandbox.base import Spec
from tools.sandbox.limits import UsageMonitor
from tools.sandbox.output import Output
from tools.sandbox.process import TICK_SECONDS, Process


@dataclass(frozen=True)
class Ended:
    output: str
    exit_code: int
    left_children: bool
    interruption: str  # why we stopped it, if we did
    hosts: Mapping[str, bool] = field(default_factory=dict)  # whether the gateway allowed each


def run(spec: Spec, context: Context, *, grace: float = 0) -> Ended:
    """Run the command. Raises DidNotStart.

    If the command is stopped, it gets `grace` seconds between SIGINT and SIGKILL.
    """
    output = Output(context.redactor)
    with context.sandbox.start(spec) as process:
        process.on_output = output.add
        interruption = _wait_for(process, output, context)
        if interruption and grace:
            process.interrupt()
            deadline = time.monotonic() + grace
            while time.monotonic() < deadline and not process.ends_within(TICK_SECONDS):
                pass
        process.read_the_rest()
        left_children = process.left_children()
    if not interruption:
        process.require_started()
    return Ended(output.text(), process.exit_code, left_children, interruption)


def _wait_for(process: Process, output: Output, context: Context) -> str:
    """Wait for the command to end. Gives the reason if it has to be stopped instead."""
    monitor = UsageMonitor(context.limits, context.scratch)
    shown = 0
    while not process.ends_within(TICK_SECONDS):
        if output.total != shown:
            shown = output.total
            context.show_output(output.latest())
        try:
            context.checkpoint()
        except Interrupted as stopped:
            return str(stopped)
        if breach := monitor.breach(process.descendants()):
            return breach
    return ""
