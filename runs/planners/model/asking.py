"""Asking a model, from the models' event loop. Only here are the providers' libraries imported."""

from collections.abc import Callable

from runs.planners.base import Reply
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice


async def ask(
    model: ModelChoice, request: Request, show: Callable[[str], None] = lambda text: None
) -> Reply:
    """Send a request, and return a reply that always has a thought. Raises Unavailable."""
    # The providers' libraries take seconds to import, and runbooks need none of them.
    from runs.planners.model import client, replies

    return replies.interpret(await client.send(model, request, show), request, model)
