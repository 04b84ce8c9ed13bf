"""Starting a command in its sandbox, and putting how it ended into words."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from tools.base import Result
from tools.builtin.shell.command import Command
from tools.context import Context
from tools.core.text import some
from tools.launch import credentials, environment, networks, running
from tools.launch.credentials import Loan
from tools.launch.mounts import View
from tools.launch.running import Ended
from tools.launch.specs import spec_for
from tools.sandbox.base import Spec
from tools.sandbox.process import bash


def launch(
    command: Command, context: Context, view: View, *, project_programs: bool, grace: float = 0
) -> Ended:
    with ExitStack() as stack:
        lent = None
        if command.connections:
            loan = credentials.lend(command.connections, context, confined=context.sandbox.works)
            lent = stack.enter_context(loan)
        spec = spec_of(command, context, view, lent, project_programs=project_programs)
        reach = command.destinations.reach if command.destinations else None
        spec, tried = stack.enter_context(networks.joined(spec, context, reach))
        ended = running.run(spec, context, grace=grace)
    return replace(ended, hosts=dict(tried))


def spec_of(
    command: Command, context: Context, view: View, lent: Loan | None, *, project_programs: bool
) -> Spec:
    # A workspace's variables could lead a connection elsewhere, and its owner is not an admin.
    guarded = bool(command.connections) and not command.runs_project_code
    variables = environment.variables(context, project_programs=project_programs)
    variables |= {} if guarded else context.variables
    variables |= {name: context.keyring.secrets[name] for name in command.secrets}
    if lent:
        variables |= lent.variables
        view = replace(view, lent=lent.mounts, home=lent.home if guarded else None)
        if command.only_reads:
            variables["PGOPTIONS"] = variables.get("PGOPTIONS", "") + credentials.READ_ONLY
    view = replace(view, runs_git=command.runs_git)
    line = [bash(), "-c", command.text, "bash"]
    return spec_for(line, context, view, variables, command.connections)


def report(ended: Ended, hints: Sequence[str] = ()) -> Result:
    """`hints` are added if it failed."""
    notes = []
    if ended.interruption:
        notes.append(f"[{ended.interruption}]")
    elif ended.exit_code:
        notes += filter(None, [f"[Exit code {ended.exit_code}]", *hints])
    if ended.left_children:
        notes.append("[A child process was still running in the background, and was ended.]")
    notes += filter(None, [note_on_refusals(ended.hosts)])
    ok = not ended.exit_code and not ended.interruption
    return Result(
        ended.output,
        ok,
        "\n".join(notes),
        ended.exit_code,
        interrupted=bool(ended.interruption),
        hosts=ended.hosts,
    )


def note_on_refusals(tried: Mapping[str, bool]) -> str:
    if not (refused := [host for host, allowed in tried.items() if not allowed]):
        return ""
    return (
        f"[The gateway refused connections to {some(refused, 10)}. If the command needs them, call "
        f"it again with hosts: {json.dumps(refused[:10])}, and a person can allow that.]"
    )
