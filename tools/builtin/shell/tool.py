"""The `shell` tool."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from tools.base import Result
from tools.builtin.shell.assess import assess
from tools.builtin.shell.background import start_in_background
from tools.builtin.shell.command import Command
from tools.builtin.shell.forecasts import foresee
from tools.builtin.shell.rehearsal import rehearse
from tools.builtin.shell.unrehearsed import run_directly
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.risk import Risk
from tools.registry import tool
from tools.sandbox.probe import forget_sandbox
from tools.sandbox.process import DidNotStart

LONGEST_TIMEOUT = 3600


@tool(risk=Risk.WRITE, timeout=LONGEST_TIMEOUT, predicate=assess, foresee=foresee)
def shell(
    context: Context,
    command: Annotated[str, Field(pattern=r"\S")],
    timeout: Annotated[float, Field(gt=0, le=LONGEST_TIMEOUT)] = 600,
    network: bool = False,
    connections: Sequence[str] = (),
    secrets: Sequence[str] = (),
    hosts: Annotated[Sequence[str], Field(max_length=50)] = (),
    background: Annotated[str | None, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,39}$")] = None,
) -> Result:
    """Run a bash command in the workspace, in a sandbox with no input, and no network by default.

    Every call starts in the workspace's root. All that it starts ends with it, unless `background`.
    /tmp and HOME are yours for the whole run.

    Args:
        command: The command line.
        timeout: Seconds after which it is stopped.
        network: Ask for the network.
        connections: The connection that it needs, by name. It brings the network.
        secrets: Named secrets, as variables; or secret files such as .env, which else look empty.
        hosts: Hosts (name or name:port) that it needs and does not name.
        background: In a draft: keep it running under this name, as for a dev server.
    """
    context.start_clock(timeout)
    parsed = Command.read(context, command, network, connections, secrets, hosts, background)
    try:
        if background:
            return start_in_background(parsed, context)
        # Whether the command is rehearsed was settled before the verdict, and must not change.
        return rehearse(parsed, context) if context.proposing else run_directly(parsed, context)
    except DidNotStart as error:
        forget_sandbox()
        raise ToolError(f"The sandbox failed, so the command did not run: {error}") from None
