"""Work that the providers' libraries would repeat for the whole history at every turn.

Leaving it out changes nothing in a request.
"""

from collections import deque
from dataclasses import replace
from typing import Any

from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.tools import ToolDefinition

_REMEMBERED_TOOL_LISTS = 8


def take(model: Model) -> Model:
    _remember_rewritten_tools(model)
    if isinstance(model, OpenAIChatModel):
        _send_the_history_as_it_is(model)
    return model


def has_no_retries(model: Model) -> bool:
    """If so, a request need not say that, which would have its client copied."""
    return isinstance(model, OpenAIChatModel) and model.client.max_retries == 0


def _remember_rewritten_tools(model: Model) -> None:
    """pydantic-ai rewrites each tool's schema for the provider, always with the same result."""
    rewrite = model.customize_request_parameters
    known: deque[tuple[list[ToolDefinition], list[ToolDefinition]]]
    known = deque(maxlen=_REMEMBERED_TOOL_LISTS)

    def remembering(given: ModelRequestParameters) -> ModelRequestParameters:
        for tools, rewritten in tuple(known):
            if tools == given.function_tools:
                rest = rewrite(replace(given, function_tools=[]))
                return replace(rest, function_tools=list(rewritten))
        result = rewrite(given)
        known.append((list(given.function_tools), list(result.function_tools)))
        return result

    vars(model)["customize_request_parameters"] = remembering


def _send_the_history_as_it_is(model: OpenAIChatModel) -> None:
    """OpenAI's client walks each argument by its type hints, but not what is in `extra_body`."""
    model.client.max_retries = 0
    completions = model.client.chat.completions
    create: Any = completions.create

    def create_quickly(*, messages: Any, tools: Any, extra_body: Any, **others: Any) -> Any:
        # It also searches lists for large media, but leaves a tuple to the JSON encoder.
        plain = {"messages": tuple(messages), **({"tools": tools} if tools else {})}
        return create(messages=[], extra_body={**plain, **(extra_body or {})}, **others)

    vars(completions)["create"] = create_quickly
