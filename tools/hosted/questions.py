"""What a hosted agent asks for, as tools for the pipeline to judge. They only say yes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tools.base import Assessment, Effect, Tool
from tools.context import Context
from tools.core.risk import Risk
from tools.core.validation import require_storable
from tools.external import gate
from tools.registry import find_tool
from tools.secrets.connections import Keyring

CONNECT = "connect"
_NO_SECRETS = "A hosted agent gets no secret, and no file outside its draft."
_FOR_THE_RUN = "If you allow this, the agent can reach {} for the rest of the run."


def permission_tool(name: str) -> Tool:
    if name == CONNECT:
        return _saying_yes(name, _assess_connection)
    return _saying_yes(name, lambda context, /, **args: _assess_call(name, context, args))


def _saying_yes(name: str, predicate: Callable[..., Assessment]) -> Tool:
    return Tool(
        name,
        "",
        {"properties": {}},
        require_storable,
        lambda _, /, **__: "Allowed.",
        Risk.WRITE,
        Effect.NONE,
        timeout=60,
        predicate=predicate,
    )


def _assess_connection(context: Context, host: str) -> Assessment:
    reasons = (f"The agent is connecting to {host}, and waits.", _FOR_THE_RUN.format("that host"))
    return Assessment(Risk.EXTERNAL, reasons, reach=(host,), judged_as="shell")


def _assess_call(name: str, context: Context, args: dict[str, Any]) -> Assessment:
    """Whatever it is allowed, its sandbox lets it change only the draft."""
    context = replace(context, keyring=Keyring())
    if name == "shell":
        found = find_tool(name).assess(context, args)
        reach = None if found.stays_inside else found.reach
    else:
        found = gate.assess_by_name(name, context, args)
        reach = found.hosts if name == "http_request" else None
    cautions = (_FOR_THE_RUN.format("the hosts that are shown"),) if reach else ()
    has_its_own_rules = gate.is_known(name) and name != "http_request"
    return Assessment(
        found.risk,
        tuple(each for each in found.reasons if "rehearsed" not in each),
        forbidden=_NO_SECRETS if found.outside or found.risk is Risk.SECRET else found.forbidden,
        parts=found.parts,
        paths=found.paths,
        reads=found.reads,
        hosts=found.hosts,
        reach=reach,
        allowed_hosts=found.allowed_hosts,
        cautions=cautions,
        dangerous=found.dangerous,
        stays_inside=reach is None,
        judged_as="" if has_its_own_rules else "shell",
    )
