"""Running a command that cannot be rehearsed, and recording afterwards what it changed."""

from contextlib import nullcontext
from dataclasses import replace

from tools.base import Result
from tools.builtin.shell import hints, missing_connections, private_files
from tools.builtin.shell.command import Command
from tools.builtin.shell.launch import launch, report
from tools.changes.capture import git_in_place
from tools.changes.capture.recording import recording
from tools.context import Context
from tools.core.risk import Risk
from tools.launch.mounts import View, bindable, opening, outside
from tools.launch.private_folders import PrivateFolders
from tools.launch.running import Ended
from tools.sandbox.base import Bind, Layer
from tools.sandbox.process import DidNotStart
from tools.secrets.secret_files import SecretFiles


def run_directly(command: Command, context: Context) -> Result:
    if command.connections and command.only_reads and not command.runs_project_code:
        return report(run_on_workspace(command, context, read_only=True))
    ended, changes = recording(context, lambda: _run_with_git_folder(command, context))
    missing, advice = None, []
    if ended.exit_code:
        missing = missing_connections.after_failure(command, context, ended.output)
        advice = [] if missing else [hints.at_a_connection(command, context, ended)]
        advice.append(hints.at_private_files(command, context, ended))
    result = report(ended, advice)
    warnings = (f"[{warning}.]" for warning in git_in_place.finish(context).unrecorded)
    remark = "\n".join([result.remark, *warnings]).strip()
    return replace(result, changes=changes, remark=remark, missing=missing)


def _run_with_git_folder(command: Command, context: Context) -> Ended:
    git_folder = git_in_place.begin(context, on_overlay=context.sandbox.overlay)
    try:
        return run_on_workspace(command, context, git_folder=git_folder)
    except DidNotStart:
        if not isinstance(git_folder, Layer):
            raise
    # Not every file system can carry an overlay.
    git_folder = git_in_place.begin(context, on_overlay=False)
    return run_on_workspace(command, context, git_folder=git_folder)


def run_on_workspace(
    command: Command,
    context: Context,
    *,
    read_only: bool = False,
    git_folder: Bind | Layer | None = None,
) -> Ended:
    context.scratch.mkdir(parents=True, exist_ok=True)
    view = replace(view_for(command, context, read_only=read_only), git_folder=git_folder)
    guard = PrivateFolders(context.scratch).guarded(
        shown=set(private_files.named_by(command, context)),
        trust_writes=command.reading.risk > Risk.SAFE and not read_only,
    )
    # What needs no approval may load any of the run's files, and its own are not trusted later.
    with nullcontext() if command.stays_in_a_draft(context) else guard:
        return launch(
            command,
            context,
            view,
            project_programs=command.uses_project_programs,
            grace=context.limits.grace,
        )


def view_for(command: Command, context: Context, *, read_only: bool = False) -> View:
    reading = command.reading
    for access in reading.accesses:
        context.redact_contents_of(access.place)
    # In a draft, a secret file's place is the original's, and its stand-in is what is masked.
    named = {path for a in reading.accesses for path in (a.place.path, context.root / a.place.name)}
    # Naming a folder does not name the secret files in it.
    opened = [
        path for path in map(opening, outside(reading.accesses)) if path.is_dir() and bindable(path)
    ]
    secrets = context.secret_files
    if opened:
        workspace_paths = context.workspace_paths
        secrets = SecretFiles.find(
            replace(workspace_paths, mounts=(*workspace_paths.mounts, *opened))
        )
        context.also_redact(secrets.values())
    return View(
        workspace=Bind.in_place(context.root, writable=not read_only),
        masked=tuple(path for path in secrets.to_mask() if path not in named),
        network=reading.network,
        named=outside(reading.accesses),
    )
