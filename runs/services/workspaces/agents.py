"""A workspace's named agents."""

from collections.abc import Sequence

from runs import locks
from runs.audit import ledger
from runs.errors import Invalid
from runs.models import Agent, Role, Workspace
from runs.services.access import Actor, find
from runs.services.versions import Version, require_free, require_unchanged
from runs.shapes import validation
from tools.core.text import suggest


def save(
    *,
    actor: Actor,
    workspace_id: str,
    name: str,
    description: str = "",
    instructions: str = "",
    model: str = "",
    tools: Sequence[str] | None = None,
    new: bool = False,
    expected: Version | None = None,
) -> Agent:
    """Add an agent or, unless `new` is set, replace the agent of this name.

    By default it has all granted tools.
    """
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    validation.name("name", name)
    for tool in tools or ():
        if tool not in workspace.grants:
            cause = f"The workspace has not granted {tool[:60]!r}."
            raise Invalid("tools", f"{cause} {suggest(tool, workspace.grants)}")
    fields = {
        "description": validation.text("description", description, limit=300, required=False),
        "instructions": validation.text("instructions", instructions, limit=20_000, required=False),
        "model": model and validation.model_name("model", model),
        "tools": list(dict.fromkeys(workspace.grants if tools is None else tools)),
    }
    with locks.workspace(workspace.pk):
        require_unchanged(expected)
        if new:
            require_free(workspace.agents.filter(name=name))
        agent, _ = workspace.agents.update_or_create(name=name, defaults=fields)
        ledger.record(actor.name, "agent.saved", workspace.pk, name=name, **fields)
    return agent


def remove(*, actor: Actor, agent_id: str) -> Agent:
    agent = find(actor, Agent, agent_id, Role.OWNER)
    with locks.workspace(agent.workspace_id):
        Agent.objects.filter(pk=agent.pk).delete()
        ledger.record(actor.name, "agent.removed", agent.workspace_id, name=agent.name)
    return agent
