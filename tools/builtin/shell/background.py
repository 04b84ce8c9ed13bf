"""Starting a command that outlives its call, and the tool `process`, which reads or stops one."""

import time
from contextlib import nullcontext
from dataclasses import replace
from typing import Literal

from tools.background import Launch, Processes, ProcessState
from tools.base import Assessment, Effect, Result
from tools.builtin.shell import private_files
from tools.builtin.shell.command import Command
from tools.builtin.shell.launch import note_on_refusals, spec_of
from tools.builtin.shell.unrehearsed import view_for
from tools.context import Context
from tools.core.errors import Refused, ToolError
from tools.core.files import copy_tree
from tools.core.risk import Risk
from tools.core.tree import remove
from tools.launch import credentials
from tools.launch.private_folders import PrivateFolders
from tools.registry import tool
from tools.sandbox.process import TICK_SECONDS

_START_SECONDS = 5  # how long the call waits for the process to listen or to end
_ONLY_CACHES = (".npm", ".cache/pip", ".cache/uv")


def start_in_background(command: Command, context: Context) -> Result:
    processes, key = _processes(context), context.idempotency_key
    if not processes.was_started(key):
        processes.start(_launch_for(command, context, processes))
    deadline = time.monotonic() + min(_START_SECONDS, context.seconds_left)
    while True:
        state = processes.read(command.background)
        if state.ports or not state.is_running or time.monotonic() > deadline:
            break
        if context.stop.wait(TICK_SECONDS):
            break
    ok = state.is_running or state.exit_code == 0
    return replace(_as_result(state), ok=ok, exit_code=state.exit_code)


def _launch_for(command: Command, context: Context, processes: Processes) -> Launch:
    """It outlives the run, so it gets copies of the run's /tmp and HOME."""
    own = replace(context, scratch=processes.scratch_for(context.idempotency_key))
    remove(own.scratch)
    own.scratch.mkdir(parents=True)
    folders = PrivateFolders(context.scratch)
    guard = folders.guarded(shown=set(private_files.named_by(command, context)), trust_writes=False)
    with nullcontext() if command.stays_in_a_draft(context) else guard:
        for name in folders.places.values():
            if (context.scratch / name).is_dir():
                copy_tree(
                    context.scratch / name, own.scratch / name, _ONLY_CACHES, context.checkpoint
                )
    offline = not command.reading.network
    view = view_for(command, own)
    lent = None
    if command.connections:
        (folder := own.scratch / "loan").mkdir(mode=0o700)
        lent = credentials.write_loan(command.connections, own, folder, confined=True)
    spec = spec_of(
        command, own, view, lent, project_programs=offline or command.uses_project_programs
    )
    return Launch(
        key=context.idempotency_key,
        name=command.background,
        command=own.redactor.redact(command.text),
        spec=replace(spec, lasts_with_children=True),  # as after `server &`, or for a daemon
        reach=command.destinations.reach if command.destinations else None,
        limits=context.limits,
        redacted=dict(own.redactor.values),
    )


def _assess(context: Context, name: str, action: str) -> Assessment:
    if not context.workspace_paths.origin:
        raise Refused(
            "There are background processes only in a draft, and this run works in place."
        )
    if action == "read":
        return Assessment(Risk.SAFE, ("It reads a process's output.",), Effect.NONE)
    reason = "It stops a background process."
    return Assessment(Risk.WRITE, (reason,), Effect.IDEMPOTENT, stays_inside=True)


@tool(risk=Risk.WRITE, predicate=_assess, quick_to_assess=True)
def process(context: Context, name: str, action: Literal["read", "stop"] = "read") -> Result:
    """Read the latest output of a process that shell started in the background, or stop it.

    Args:
        name: What it was given as `background`.
        action: Default: read.
    """
    processes = _processes(context)
    return _as_result(processes.stop(name) if action == "stop" else processes.read(name))


def _as_result(state: ProcessState) -> Result:
    remarks = [f"[{state.summary}]", note_on_refusals(state.hosts)]
    return Result(state.output, remark="\n".join(filter(None, remarks)), hosts=state.hosts)


def _processes(context: Context) -> Processes:
    if context.processes is None:
        raise ToolError("This worker has no keeper of background processes.")
    return context.processes
