"""What follows from choosing an agent, wherever one is chosen: for a goal, a trigger or a step."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from runs.engine.drafts.copies import why_no_drafts
from runs.errors import Invalid
from runs.models import ACTIVE, HOSTED, MODEL, OPEN_TASK, Agent, Autonomy, Run, Task, Workspace
from runs.planners.model import choosing
from runs.planners.model.settings import ModelChoice
from runs.relay.routes import formats_of
from tools.core.text import suggest
from tools.hosted.presets import PRESETS, Format

NOT_ADVISORY = (
    "At advisory every call asks. Helix cannot promise that for a hosted agent, which runs its own "
    "tools and does not always ask."
)


@dataclass(frozen=True)
class AgentChoice:
    agent: Agent | None
    planner: str
    in_draft: bool


def choose_agent(
    workspace: Workspace, name: str, *, draft: bool | None, autonomy: str, field: str = "agent"
) -> AgentChoice:
    """Return how a goal is run with the named agent, or with none. Raises Invalid if it cannot be.

    `draft` is None if nobody has said where to work. `field` is where the name was given.
    """
    agent = find_agent(workspace, name, field)
    if agent is None or not agent.is_hosted:
        return AgentChoice(agent, MODEL, bool(draft))
    if problem := why_no_drafts():
        raise Invalid(field, f"The hosted agent {name} works only in a draft. {problem}")
    if draft is False:
        raise Invalid(
            "draft",
            f"The hosted agent {name} works only in a draft, because it changes files without "
            "asking. Start a new conversation in a draft.",
        )
    _require_above_advisory(workspace, autonomy)
    if problem := why_its_model_is_unusable(agent) or why_it_lacks_its_grant(agent):
        raise Invalid(field, problem)
    return AgentChoice(agent, HOSTED, in_draft=True)


def find_agent(workspace: Workspace, name: str, field: str = "agent") -> Agent | None:
    """Return None for an empty name."""
    if not name:
        return None
    team = {agent.name: agent for agent in workspace.agents.all()}
    if name not in team:
        raise Invalid(field, f"There is no agent {name[:60]!r}. {suggest(name, list(team))}")
    return team[name]


def hosted_at_work(workspace: Workspace, runs: QuerySet[Run]) -> list[Run]:
    """Return those of the runs that a hosted agent works in, or has a step ahead in."""
    names = [agent.name for agent in workspace.agents.all() if agent.is_hosted]
    with_a_step = Task.objects.filter(agent__in=names, status__in=OPEN_TASK).values("run")
    unfinished = runs.filter(status__in=ACTIVE).order_by("created_at")
    return list(unfinished.filter(Q(planner=HOSTED) | Q(pk__in=with_a_step)))


def _require_above_advisory(workspace: Workspace, autonomy: str) -> None:
    cap = workspace.max_autonomy
    if Autonomy(autonomy).within(cap) == Autonomy.ADVISORY:
        remedy = (
            "This workspace allows only advisory, so choose another agent."
            if cap == Autonomy.ADVISORY
            else "Choose a higher level."
        )
        raise Invalid("autonomy", f"{NOT_ADVISORY} {remedy}")


def why_it_lacks_its_grant(hosted: Agent) -> str:
    if "shell" in hosted.workspace.grants:
        return ""
    return (
        f"The hosted agent {hosted.name} runs commands, and this workspace does not grant `shell`. "
        "An owner can grant it on the Tools page."
    )


def why_its_model_is_unusable(hosted: Agent) -> str:
    """It fitted when it was saved, but it may have been removed or changed in the environment."""
    if model := choosing.offered(hosted.model):
        return why_they_do_not_fit(hosted, model)
    return (
        f"The hosted agent {hosted.name} uses the model {hosted.model}, which is no longer set up. "
        "An owner can choose another model on the Agents page."
    )


def why_they_do_not_fit(hosted: Agent, model: ModelChoice) -> str:
    """Return "" if the agent and the model's server have a format in common."""
    served = formats_of(model)
    if not served:
        return (
            f"The hosted agent {hosted.name} cannot use {model.name}, because Helix's relay "
            "cannot pass requests on to that provider."
        )
    preset = PRESETS.get(hosted.preset)
    if preset and not set(preset.formats) & set(served):
        return (
            f"The hosted agent {hosted.name} cannot use {model.name}. {preset.title} speaks "
            f"{_labels(preset.formats)}, but that model's server speaks {_labels(served)}. "
            "Helix does not translate between them."
        )
    return ""


def _labels(formats: tuple[Format, ...]) -> str:
    return " or ".join(each.label for each in formats)
