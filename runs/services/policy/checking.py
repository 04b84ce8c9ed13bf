"""Asking what the policy would say. Nothing is run."""

from dataclasses import dataclass, replace
from typing import Any

from runs.engine.context.permissions import Permissions
from runs.engine.context.tool_context import context_for
from runs.errors import Invalid
from runs.models import Autonomy, Conversation, Ruling, Threshold, Workspace
from runs.policy.subject import Subject
from runs.policy.verdict import verdict
from runs.services.access import Actor, find
from runs.shapes import validation
from tools.base import Assessment
from tools.builtin.sql.tool import assess_query
from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.core.text import storable
from tools.registry import UnknownTool, find_tool


@dataclass(frozen=True)
class Opinion:
    risk: Risk
    verdict: Ruling
    reasons: list[str]


def check(
    *,
    actor: Actor,
    workspace_id: str,
    tool: str,
    args: dict[str, Any],
    autonomy: str = Autonomy.SEMI,
    threshold: str = Threshold.WRITE,
    dialect: str = "",
) -> Opinion:
    """Judge a call by parsing alone. In a run, a rehearsal may lower or raise a command's risk."""
    workspace = find(actor, Workspace, workspace_id)
    level = Conversation(
        workspace=workspace,
        autonomy=validation.one_of("autonomy", autonomy, Autonomy),
        threshold=validation.one_of("threshold", threshold, Threshold),
    )
    try:
        assessment = _assess(workspace, tool, args, dialect or args.get("dialect"))
    except Refused as error:
        field = "tool" if isinstance(error, UnknownTool) else "args"
        raise Invalid(field, validation.as_sentence(error)) from None
    subject = Subject.of(tool, assessment.risk, assessment)
    ruled = verdict(Permissions.of(level).facts(subject, assessment))
    reasons = [*map(storable, assessment.reasons), ruled.reason]
    return Opinion(assessment.risk, ruled.ruling, reasons)


def _assess(workspace: Workspace, tool: str, args: dict[str, Any], dialect: object) -> Assessment:
    if tool != "sql" or not dialect:
        context = context_for(workspace)
        later = replace(context, used_connections=list(context.keyring.connections))
        found = find_tool(tool).assess(later, args)
        if not find_tool(tool).assess(context, args).connections:
            return found
        first_use = "A run's first use of a connection asks, whatever the call is."
        return replace(found, reasons=(*found.reasons, first_use))
    if dialect not in ("sqlite", "postgres"):
        raise Invalid("dialect", "Choose sqlite or postgres.")
    given = find_tool(tool).parse(
        {"database": "any"} | {k: v for k, v in args.items() if k != "dialect"}
    )
    return assess_query(given["query"], str(dialect), given["params"])
