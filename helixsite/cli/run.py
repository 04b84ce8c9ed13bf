"""`helix run`."""

import json
import sys
from contextlib import closing
from typing import Any, BinaryIO

import click

from helixsite.cli import attaching
from tools.core.encoding import decode


@click.command()
@click.argument("goal", required=False)
@click.option(
    "--runbook",
    metavar="FILE",
    type=click.File("rb"),
    help="Follow the runbook in FILE instead of a GOAL.",
)
@click.option(
    "--workspace",
    metavar="W",
    help="The workspace's id, name or folder. Default: the workspace that you are in, or the only "
    "one that you have.",
)
@click.option(
    "--autonomy",
    type=click.Choice(["advisory", "semi", "full"]),
    help="How much the run may do without asking. Default: semi.",
)
@click.option(
    "--input",
    "inputs",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set an input of the runbook. Repeat this for each input.",
)
@click.option(
    "--draft",
    is_flag=True,
    help="Work in a private copy of the workspace, and review the result before it is applied.",
)
@click.option(
    "--agent",
    metavar="NAME",
    help="One of the workspace's agents. A hosted agent always works in a draft.",
)
@click.option(
    "--model",
    metavar="NAME",
    help="One of the models that an admin has set up. A wrong name lists them.",
)
@click.option("--effort", metavar="LEVEL", help="How hard the model reasons, such as low or high.")
@click.option(
    "--continue",
    "continuing",
    is_flag=True,
    help="Go on with your last conversation in the workspace. With no GOAL, follow its last run.",
)
@attaching.option
@click.option("--json", "as_json", is_flag=True, help="Print the run as JSON, and never prompt.")
def run(
    goal: str | None,
    runbook: BinaryIO | None,
    workspace: str | None,
    autonomy: str | None,
    inputs: tuple[str, ...],
    draft: bool,
    agent: str | None,
    model: str | None,
    effort: str | None,
    continuing: bool,
    attach: tuple[BinaryIO, ...],
    as_json: bool,
) -> None:
    """Start a run and follow it.

    Give a GOAL in words, or a runbook. Set HELIX_TOKEN to your API token and, if the server is on
    another machine, HELIX_URL to its address.

    Exits with 0 if the run completed, 1 if it failed or was cancelled, 2 for a usage error, and 3
    if the run is left waiting for a person.
    """
    has_no_work = goal is None and runbook is None
    if (goal is not None and runbook) or (has_no_work and not continuing):
        raise click.UsageError("Give either a GOAL or --runbook FILE.")
    if inputs and runbook is None:
        raise click.UsageError("Only a runbook takes --input.")
    if attach and goal is None:
        raise click.UsageError("Only a GOAL takes --attach.")
    if agent is not None and goal is None:
        raise click.UsageError("Only a GOAL takes --agent.")
    files = attaching.read(attach)
    given = {"goal": goal, "autonomy": autonomy, "agent": agent, "model": model, "effort": effort}
    request: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if draft:
        request["draft"] = True
    if runbook:
        request |= {"runbook": _text(runbook), "inputs": _values(inputs)}

    from helix_operator.client import ApiError
    from helixsite.environment import BadSetting
    from helixsite.terminal.text import one_line

    try:
        with attaching.warning_of_unread_input():
            status = _start_and_follow(request, files, workspace, continuing, as_json)
        sys.exit(status)
    except (ApiError, BadSetting) as error:
        click.echo(f"Error: {one_line(str(error))}", err=True)
        sys.exit(2 if isinstance(error, ApiError) and error.status == 400 else 1)


def _start_and_follow(
    request: dict[str, Any],
    files: list[tuple[str, bytes]],
    workspace: str | None,
    continuing: bool,
    as_json: bool,
) -> int:
    from helix_operator.client import Client
    from helixsite.terminal import settings, workspaces
    from helixsite.terminal.continuing import go_on
    from helixsite.terminal.follower import Follower
    from helixsite.terminal.screen import Screen

    screen = Screen(sys.stderr if as_json else sys.stdout)
    may_ask = not as_json and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    with closing(Client(*settings.address_and_token(), notify=screen.notice)) as client:
        chosen = workspaces.choose_or_add(
            client, screen, workspace, may_ask=may_ask and not continuing
        )
        if files:
            request["attachments"] = [client.attach(chosen.id, *file).id for file in files]
        if continuing:
            started = go_on(client, screen, chosen, request)
        else:
            started = client.start(**request, workspace=chosen.id)
        follower = Follower(client, screen, started, may_ask=may_ask)
        try:
            return follower.follow()
        finally:
            if as_json:  # also when the server is lost, so that a script learns the run's id
                click.echo(json.dumps(follower.report(), indent=2))


def _text(file: BinaryIO) -> str:
    document = decode(file.read())
    if document is None:
        raise click.BadParameter("it is not a text file.", param_hint="--runbook")
    return document.text


def _values(inputs: tuple[str, ...]) -> dict[str, str]:
    """Parse NAME=VALUE pairs. The server converts each value to the type that is declared."""
    values: dict[str, str] = {}
    for given in inputs:
        name, equals, value = given.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{given!r} is not NAME=VALUE.", param_hint="--input")
        if name in values:
            raise click.BadParameter(f"{name!r} is given twice.", param_hint="--input")
        values[name] = value
    return values
