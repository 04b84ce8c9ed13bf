"""The language model that plans."""

import asyncio

from runs.cluster.executor import model_loop
from runs.planners.base import Unavailable
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice

_PATIENCE = 45


def try_out(choice: ModelChoice) -> str:
    """Send one tiny request. Gives what is wrong, or nothing."""
    from runs.planners.model import client

    request = Request("This is a test of the connection.", [], "Reply with the one word OK.")
    sent = asyncio.run_coroutine_threadsafe(
        client.send(choice, request, lambda _: None), model_loop()
    )
    try:
        sent.result(_PATIENCE)
    except Unavailable as error:
        return str(error)
    except TimeoutError:
        sent.cancel()
        return f"The model {choice.name} did not answer within {_PATIENCE} seconds."
    return ""
