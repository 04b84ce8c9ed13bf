"""The model that a run asks, and how much it can be sent.

An agent's own model comes first, then the conversation's, and then the planner.
"""

from dataclasses import dataclass, replace

from runs.models import Agent, Conversation, ModelRole, Run, SavedModel
from runs.planners.base import Unavailable
from runs.planners.model.request import room_in
from runs.planners.model.settings import NO_MODEL, SAVED, ModelChoice, from_environment, named_model


@dataclass(frozen=True)
class Offer:
    """A model that a conversation may choose. Anyone may see this much of it."""

    name: str
    default: bool


def on_offer() -> list[Offer]:
    """Return the saved models and the environment's, with the default first."""
    roles = dict(SavedModel.objects.values_list("name", "role"))
    if environment := from_environment():
        planner_is_saved = ModelRole.PLANNER in roles.values()
        roles[environment.name] = (
            roles.get(environment.name, "") if planner_is_saved else ModelRole.PLANNER
        )
    offers = [Offer(name, role == ModelRole.PLANNER) for name, role in roles.items()]
    return sorted(offers, key=lambda offer: (not offer.default, offer.name))


def has_lost_its_model(conversation: Conversation) -> bool:
    name = conversation.model
    return bool(name) and name not in [offer.name for offer in on_offer()]


def chosen_name(run: Run, agent: Agent | None) -> str:
    """Return the name of the run's model, which is empty if that is the planner."""
    return (agent.model if agent else "") or run.conversation.model


def model_for(run: Run, agent: Agent | None) -> ModelChoice:
    """Raises Unavailable if there is no model, or if the conversation's has been removed."""
    if agent and agent.is_hosted:
        if own := offered(agent.model):
            return own
        cause = f"The model {agent.model} is no longer set up. Give {agent.name} another model."
        raise Unavailable(cause, passing=False)
    if agent and agent.model and (own := named_model(agent.model)):
        return own
    name = run.conversation.model
    if model := offered(name) if name else named_model(""):
        return replace(model, effort=run.conversation.effort or model.effort)
    raise Unavailable(was_removed(name) if name else NO_MODEL, passing=False)


def was_removed(name: str) -> str:
    return f"The model {name} is no longer set up. Choose another model for this conversation."


def room_for(run: Run, model: ModelChoice) -> int:
    """Return the bytes that a request may have, or fewer if the server has refused that many."""
    room = room_in(model.window)
    return min(room, run.request_limit or room)


def offered(name: str) -> ModelChoice | None:
    """Unlike `named_model`, this never borrows the planner's server or a provider's default."""
    if saved := SAVED.first(name):
        return ModelChoice.of(saved)
    environment = from_environment()
    return environment if environment and environment.name == name else None
