"""Finding a call's tool, having it assess the call, and telling when two calls are the same."""

import json
from typing import Any

from runs.audit.chain import sha256
from runs.models import Run
from tools.base import Assessment, Tool
from tools.builtin.shell.assess import LISTED, identity_of
from tools.context import Context
from tools.external import gate
from tools.registry import find_tool

_ASSESSMENT_SECONDS = 20


def tool_for(run: Run, name: str, args: dict[str, Any]) -> Tool:
    """Return the tool that a call names. Raises Refused."""
    return find_tool(name) if run.kind.helix_runs_its_calls else gate.outside_tool(name, args)


def assess_within_limit(tool: Tool, args: object, context: Context) -> tuple[Assessment, str]:
    """Return the call's assessment and fingerprint. Raises Refused or Interrupted.

    The arguments decide how long this takes. Unless the tool is quick to assess, keep it off the
    driver's thread and out of transactions.
    """
    context.start_clock(_ASSESSMENT_SECONDS)
    assessment = tool.assess(context, args)
    return assessment, fingerprint(tool, args, assessment)


def fingerprint(tool: Tool, args: object, assessment: Assessment) -> str:
    """Return a hash that is equal for calls that do the same, however they are spelt."""
    return _hashed(tool, assessment.identity or tool.parse(args))


def fingerprints_of_command(args: dict[str, Any]) -> set[str]:
    """Return the fingerprints that a shell call could have, without parsing its command.

    There are several, because only parsing tells whether a command needs the network although it
    does not ask for it.
    """
    shell = find_tool("shell")
    given = shell.parse(args)
    online = identity_of(given, True)
    possible = identity_of(given, given["network"]), online, [*online, LISTED]
    return {_hashed(shell, identity) for identity in possible}


def _hashed(tool: Tool, identity: object) -> str:
    return sha256(json.dumps([tool.name, identity], sort_keys=True, default=str))[:32]
