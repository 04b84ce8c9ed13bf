"""A workspace's named agents."""

from collections.abc import Sequence

from runs import locks
from runs.audit import ledger
from runs.errors import Conflict, Invalid
from runs.models import FINAL, Agent, Role, SavedModel, Workspace
from runs.services.access import Actor, find
from runs.services.versions import Version, require_free, require_unchanged
from runs.services.workspaces import agent_trial, hosted_agents
from runs.services.workspaces.code_hosts import Trial
from runs.shapes import validation
from tools.core.text import suggest

_SETTINGS = ("description", "instructions", "model", "tools", "preset", "command")


def save(
    *,
    actor: Actor,
    workspace_id: str,
    name: str,
    description: str = "",
    instructions: str = "",
    model: str = "",
    tools: Sequence[str] | None = None,
    preset: str | None = None,
    command: str | Sequence[str] | None = None,
    new: bool = False,
    expected: Version | None = None,
) -> Agent:
    """Add an agent or, unless `new` is set, replace the agent of this name.

    By default it has all granted tools. A `preset` or a `command` makes it a hosted agent. Only an
    admin sets those two, so each stays as it is if it is left out.
    """
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    validation.name("name", name)
    description = validation.text("description", description, limit=300, required=False)
    instructions = validation.text("instructions", instructions, limit=20_000, required=False)
    model = model and validation.model_name("model", model)
    with locks.atomic():
        locks.in_order(SavedModel.objects.all())  # so that its model still fits when it is saved
        with locks.workspace(workspace.pk):
            require_unchanged(expected)
            namesakes = workspace.agents.filter(name=name)
            if new:
                require_free(namesakes)
            agent = namesakes.first() or Agent(workspace=workspace, name=name)
            was_hosted = agent.is_hosted
            agent.description, agent.instructions = description, instructions
            hosted_agents.set_program(actor, agent, preset, command)
            if agent.is_hosted != was_hosted and namesakes.exists():
                _require_idle(agent)
            agent.model = hosted_agents.model_for(agent, model) if agent.is_hosted else model
            agent.tools = _tools(agent, tools)
            agent.save()
            saved = {each: getattr(agent, each) for each in _SETTINGS}
            ledger.record(actor.name, "agent.saved", workspace.pk, name=name, **saved)
    return agent


def try_out(*, actor: Actor, agent_id: str) -> Trial:
    """Start a hosted agent on an empty folder, and have it answer one prompt with its model."""
    agent = find(actor, Agent, agent_id, Role.OWNER)
    if not agent.is_hosted:
        raise Conflict("Only a hosted agent can be tested.")
    if problems := hosted_agents.problems_of(agent):
        return Trial(False, " ".join(problems))
    try:
        return Trial(True, agent_trial.try_agent(agent=agent))
    except Invalid as error:
        return Trial(False, error.cause)


def remove(*, actor: Actor, agent_id: str) -> Agent:
    agent = find(actor, Agent, agent_id, Role.OWNER)
    with locks.workspace(agent.workspace_id):
        Agent.objects.filter(pk=agent.pk).delete()
        ledger.record(actor.name, "agent.removed", agent.workspace_id, name=agent.name)
    return agent


def _tools(agent: Agent, tools: Sequence[str] | None) -> list[str]:
    if agent.is_hosted:
        if tools:
            raise Invalid("tools", "A hosted agent has its own tools. Leave these out.")
        return []
    grants = agent.workspace.grants
    for tool in tools or ():
        if tool not in grants:
            cause = f"The workspace has not granted {tool[:60]!r}."
            raise Invalid("tools", f"{cause} {suggest(tool, grants)}")
    return list(dict.fromkeys(grants if tools is None else tools))


def _require_idle(agent: Agent) -> None:
    if agent.workspace.runs.filter(agent=agent.name).exclude(status__in=FINAL).exists():
        raise Conflict(
            f"The agent {agent.name} is at work, so it cannot become another kind of agent. "
            "Wait until its runs have ended, or use another name."
        )
