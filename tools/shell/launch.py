"""Starting a command in its sandbox, and putting how it ended into words."""

from dataclasses import replace

from tools.base import Result
from tools.context import Context
from tools.sandbox import environment, mounts, process
from tools.sandbox.mounts import View
from tools.sandbox.process import Ended
from tools.shell.assess import Command


def launch(
    command: Command, context: Context, view: View, *, project_programs: bool, grace: float = 0
) -> Ended:
    variables = environment.variables(context, project_programs=project_programs)
    if view.network or not context.sandbox.works:
        settings = environment.package_settings(context)
        context.also_redact(settings.secrets)
        variables = settings.variables | variables
        view = replace(view, settings=tuple(settings.paths))
    sandbox = []
    if context.sandbox.works:
        variables |= environment.write_git_settings(context, list(view.masked))
        sandbox = mounts.arguments(context, view)
    return process.run(command.text, context, sandbox=sandbox, variables=variables, grace=grace)


def report(ended: Ended) -> Result:
    notes = []
    if ended.interruption:
        notes.append(f"[{ended.interruption}]")
    elif ended.exit_code:
        notes.append(f"[Exit code {ended.exit_code}]")
    if ended.left_children:
        notes.append("[A child process was still running in the background, and was ended.]")
    ok = not ended.exit_code and not ended.interruption
    return Result(
        ended.output, ok, "\n".join(notes), ended.exit_code, interrupted=bool(ended.interruption)
    )
