"""`helix hook`."""

import json
import os
import signal
import sys
from typing import Any, NoReturn

import click

from helixsite.cli.start import ready

_GRACE_SECONDS = 12  # for a server that takes a request and never answers


@click.command()
@click.option(
    "--workspace",
    metavar="W",
    help="The workspace's id, name or folder. Default: the workspace that the agent is in.",
)
@click.option(
    "--agent",
    type=click.Choice(["claude", "codex"]),
    help="The coding agent that calls the hook. Default: detected from the payload.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 570),
    default=540,
    show_default=True,
    help="Seconds to wait for a person.",
)
@click.option(
    "--settings",
    "show_settings",
    is_flag=True,
    help="Print the hook settings to paste into the agent, with a new token.",
)
@click.option(
    "--user",
    metavar="NAME",
    help="With --settings, create the token for this user. This works only on the server.",
)
def hook(
    workspace: str | None, agent: str | None, timeout: float, show_settings: bool, user: str | None
) -> None:
    """Ask Helix whether a coding agent's tool call may run.

    Install this as the agent's PreToolUse hook. It reads the hook's payload from standard input.
    Unless Helix allows the call, it exits with 2, which blocks the call.
    """
    if show_settings or sys.stdin.isatty():
        _print_settings(
            {"--workspace": workspace, "--agent": agent, "--timeout": f"{timeout:g}"}, user
        )
        return
    for stop in (signal.SIGALRM, signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: _block("Helix gave no answer in time."))
    signal.alarm(int(timeout) + _GRACE_SECONDS)
    try:
        _serve(json.loads(sys.stdin.buffer.read()), workspace, agent, timeout)
    except Exception as error:  # any other exit would let the call go on
        _block(f"Helix could not be asked. {getattr(error, 'message', None) or repr(error)}")


def _serve(payload: dict[str, Any], wanted: str | None, agent: str | None, timeout: float) -> None:
    from helix_operator.client import ApiError, Client
    from helixsite.terminal import settings, workspaces
    from helixsite.terminal.hook import HARMLESS, HookCall, output_of, succeeded

    call = HookCall.of(payload)
    if call.name in HARMLESS:
        return
    codex = agent == "codex" or (not agent and "turn_id" in payload)
    after = payload.get("hook_event_name", "").startswith("PostToolUse")
    with Client(*settings.address_and_token(), patience=0 if after else timeout) as client:
        try:
            ids = (
                workspaces.choose(client.workspaces(), wanted, call.cwd).id,
                call.thread,
                call.call_id,
            )
            if after:
                ok = succeeded(call, payload, codex=codex)
                client.report(*ids, ok=ok, output=output_of(payload))
                return
        except ApiError:
            if after:  # the call has already run, so there is nothing left to block
                return
            raise
        title = f"{'Codex' if codex else 'Coding agent'} in {os.path.basename(call.cwd)}"
        answer = client.ask(*ids, call.tool, call.args, timeout=timeout, title=title)
    if not answer.allowed:
        _block(answer.reason)
    edited = answer.args != call.args
    if edited and (codex or call.as_input(answer.args) is None):
        _block(f"The operator wants this instead: {json.dumps(answer.args, ensure_ascii=False)}")
    if not codex:
        said = {"permissionDecision": "allow", "permissionDecisionReason": answer.reason}
        updated = {"updatedInput": call.as_input(answer.args)} if edited else {}
        click.echo(
            json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **said, **updated}})
        )


def _block(reason: str) -> NoReturn:
    click.echo(f"Blocked by Helix: {reason}", err=True)
    sys.exit(2)


def _print_settings(options: dict[str, str | None], user: str | None) -> None:
    from helixsite.terminal.hook import CODEX_LIMITS, settings_to_paste

    command = [sys.executable, "-P", "-m", "helixsite", "hook"]
    for flag, value in options.items():
        command += [flag, value] if value else []
    url, token = _local_token(user) if user else _remote_token()
    click.echo(settings_to_paste(command, url, token, agent=options["--agent"]))
    click.echo(
        "Paste this into the agent's hook settings. Its token cannot decide cards.", err=True
    )
    if options["--agent"] != "claude":
        click.echo(CODEX_LIMITS, err=True)


def _local_token(user: str) -> tuple[str, str]:
    with ready():
        from runs.data import storage
        from runs.models import HELIX
        from runs.services.access import Actor
        from runs.services.accounts import accounts, tokens

        actor = Actor(accounts.find_user(user))
        _, secret = tokens.create(actor=actor, label="helix hook", scope="start", by=HELIX)
        return storage.address(), secret


def _remote_token() -> tuple[str, str]:
    from helix_operator.client import ApiError, Client
    from helixsite.environment import BadSetting
    from helixsite.terminal import settings

    try:
        url, own = settings.address_and_token()
        with Client(url, own) as client:
            return url, client.create_token(scope="start", label="helix hook")
    except (ApiError, BadSetting) as error:
        raise click.ClickException(f"{error} On the server, --user NAME needs no token.") from None
