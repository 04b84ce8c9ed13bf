"""What only a hosted agent has: a program, and a model that must fit that program."""

import os
import shutil
from collections.abc import Sequence

from runs.engine.drafts.agent_choice import (
    NOT_ADVISORY,
    hosted_at_work,
    why_it_lacks_its_grant,
    why_its_model_is_unusable,
    why_they_do_not_fit,
)
from runs.errors import Invalid
from runs.models import Agent, Autonomy, Workspace
from runs.planners.model import choosing
from runs.planners.model.settings import configured_model
from runs.services.access import Actor, require_admin
from runs.shapes import validation
from tools.core.text import some
from tools.hosted.launching import Program
from tools.hosted.presets import PRESETS


def set_program(
    actor: Actor, agent: Agent, preset: str | None, command: str | Sequence[str] | None
) -> None:
    """Check and assign those of the two that are given."""
    if command or (command is not None and agent.command):
        require_admin(actor, "set an agent's command")
    if preset is not None and preset != agent.preset:
        require_admin(actor, "choose a hosted agent's program")
        if preset and preset not in PRESETS:
            raise Invalid("preset", f"Choose from: {', '.join(PRESETS)}.")
        agent.preset = preset
    if command is not None:
        agent.command = validation.words("command", command)
        if agent.command and not agent.command[0].strip():
            raise Invalid("command", "Its first word is empty. Begin with the program's name.")
        if agent.command and "/" in agent.command[0] and not os.path.isabs(agent.command[0]):
            raise Invalid("command", "Name the program as it is on PATH, or by its absolute path.")


def model_for(agent: Agent, name: str) -> str:
    """Return the name to store. Without one, that is the name of today's planner.

    So a new planner, which may speak another format, does not break the agent.
    """
    model = choosing.offered(name) if name else configured_model()
    if model is None:
        names = [offer.name for offer in choosing.on_offer()]
        choices = f"Choose from: {some(names, 50)}." if names else "An admin has to set one up."
        cause = f"No model named {name!r} is set up." if name else "A hosted agent needs a model."
        raise Invalid("model", f"{cause} {choices}")
    if problem := why_they_do_not_fit(agent, model):
        raise Invalid("model", f"{problem} Choose another model.")
    return model.name


def require_cap_to_suit(workspace: Workspace) -> None:
    """A cap lowers the level of runs that are under way, and a hosted run cannot be advisory."""
    if workspace.max_autonomy != Autonomy.ADVISORY:
        return
    if at_work := hosted_at_work(workspace, workspace.runs.all()):
        titles = some([f"“{run.title}”" for run in at_work])
        raise Invalid("max_autonomy", f"{NOT_ADVISORY} First cancel {titles}.")


def title_of(agent: Agent) -> str:
    """Name the agent's program. Only admins are shown the rest of its command."""
    preset = PRESETS.get(agent.preset)
    return preset.title if preset else os.path.basename(_program_of(agent).command[0])


def problems_of(agent: Agent) -> list[str]:
    """Say what is known to keep a hosted agent from working, and how to mend each."""
    checks = (why_its_program_is_missing, why_its_model_is_unusable, why_it_lacks_its_grant)
    return [problem for check in checks if (problem := check(agent))]


def why_its_program_is_missing(agent: Agent) -> str:
    """Return "" if it is on this machine. Otherwise say how to get it."""
    program = _program_of(agent)
    return "" if shutil.which(program.command[0]) else program.how_to_install


def everywhere() -> list[Agent]:
    agents = Agent.objects.filter(workspace__removed_at=None).select_related("workspace")
    return [agent for agent in agents.order_by("workspace__name", "name") if agent.is_hosted]


def _program_of(agent: Agent) -> Program:
    return Program(agent.preset, agent.command)
