"""The model that a run asks, and how much it can be sent."""

from runs.models import Agent, Run
from runs.planners.base import Unavailable
from runs.planners.model.request import room_in
from runs.planners.model.settings import NO_MODEL, ModelChoice, named_model


def model_for(run: Run, agent: Agent | None) -> ModelChoice:
    if model := named_model(agent.model if agent else ""):
        return model
    raise Unavailable(NO_MODEL, passing=False)


def room_for(run: Run, model: ModelChoice) -> int:
    """Return the bytes that a request may have, or fewer if the server has refused that many."""
    room = room_in(model.window)
    return min(room, run.request_limit or room)
