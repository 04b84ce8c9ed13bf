"""What a hosted agent asks for, as tools for the pipeline to judge. They only say yes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tools.base import Assessment, Effect, Tool
from tools.classifier.commands import classify
from tools.classifier.reading import Access
from tools.context import Context
from tools.core.risk import Risk
from tools.core.text import storable
from tools.core.validation import require_storable
from tools.external import gate
from tools.registry import find_tool
from tools.secrets.connections import Keyring
from tools.workspace.paths import Zone

CONNECT = "connect"
_FINDS_NO_SECRET = "Its sandbox holds no secret, and none of this machine's private files."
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
    risk, reasons = found.risk, tuple(each for each in found.reasons if "rehearsed" not in each)
    forbidden = found.forbidden or _why_forbidden(_accesses_of(name, context, args, found))
    if risk is Risk.SECRET and not forbidden:  # it looks at its variables, or outside the draft
        usual = Risk.WRITE if reach is None else Risk.EXTERNAL
        risk = Risk.DESTRUCTIVE if found.dangerous else usual
        reasons = (_FINDS_NO_SECRET, *reasons)
    has_its_own_rules = gate.is_known(name) and name != "http_request"
    return Assessment(
        risk,
        reasons,
        forbidden=forbidden,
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


def _accesses_of(
    name: str, context: Context, args: dict[str, Any], found: Assessment
) -> Sequence[Access]:
    paths = context.workspace_paths
    if name == "shell":
        return classify(args["command"], paths, checkpoint=context.checkpoint).accesses
    return [Access(paths.locate(path), writes=name == "edit_file") for path in found.paths]


def _why_forbidden(accesses: Sequence[Access]) -> str:
    """A refusal tells the agent and its operator why. It is the sandbox that protects."""
    for access in accesses:
        place, name = access.place, storable(access.place.name)
        if place.secret and not access.writes:
            return f"{name} is a secret file, and a hosted agent gets no secret."
        if place.zone is Zone.OUTSIDE and access.writes:
            return f"{name} is outside the draft, and a hosted agent can change only its draft."
    return ""
