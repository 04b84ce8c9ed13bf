"""Asking a model, from the models' event loop. Only here are the providers' libraries imported."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from runs.planners.base import NotReady, Reply
from runs.planners.model import traits
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice


def studied(model: ModelChoice) -> ModelChoice:
    """Return the model, once its window and its sight are known. Until then, raise NotReady."""
    if model.traits.is_stale:
        raise NotReady(partial(study, model))
    return model


async def study(model: ModelChoice) -> None:
    """Learn the model's traits. Raises Unavailable."""
    from runs.planners.model import connecting, failures

    try:
        traits.LEARNT[model.name, model.base_url] = await connecting.study(model)
    except Exception as error:
        raise failures.explain(model, None, error) from error


async def ask(
    model: ModelChoice, request: Request, show: Callable[[str], None] = lambda text: None
) -> Reply:
    """Send a request, and return a reply that always has a thought. Raises Unavailable."""
    # The providers' libraries take seconds to import, and runbooks need none of them.
    from runs.planners.model import cautions, client, failures, replies

    try:
        response, warnings = await client.send(model, request, show)
    except Exception as error:
        raise failures.explain(model, request, error) from error
    reply = replies.interpret(response, request, model)
    assert reply.thought
    warnings += [*reply.thought.warnings, *cautions.about(model)]
    thought = replace(reply.thought, warnings=warnings)
    if response.finish_reason == "content_filter":
        raise failures.refusal(model, response, thought)
    if cautions.was_cut_by_ollama(model, response.usage.input_tokens):
        failure = failures.too_long(model, request, cautions.MORE_CONTEXT)
        failure.spent = thought
        raise failure
    return replace(reply, thought=thought)
