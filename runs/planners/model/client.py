"""One streamed request to a model's provider. The loop around it is the controller's."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from runs.planners.model import failures, handover
from runs.planners.model.connecting import connect
from runs.planners.model.messages import messages_of
from runs.planners.model.request import Request, clip
from runs.planners.model.settings import ModelChoice
from runs.planners.model.tuning import settings_for

IMAGE_REFUSED = "The model's server refused an image, so the model was asked without any images."
_SHOW_EVERY = 0.15


async def send(
    choice: ModelChoice, request: Request, show: Callable[[str], None]
) -> tuple[ModelResponse, list[str]]:
    """Send the request, and return the whole response and any warnings."""
    messages = handover.for_model(messages_of(_with_the_goal_kept(choice, request)), choice)
    try:
        return await _stream(choice, request, messages, show), []
    except Exception as error:
        in_words = handover.without_images(messages)
        if in_words == messages or not failures.is_about_images(choice, error):
            raise
    return await _stream(choice, request, in_words, show), [IMAGE_REFUSED]


def _with_the_goal_kept(choice: ModelChoice, request: Request) -> Request:
    """Repeat the goal in the instructions, if the request might not fit Ollama's context.

    Ollama silently drops the oldest messages that do not fit, but keeps the system's. Dense text,
    such as figures, can take a token for each byte.
    """
    if choice.provider != "ollama" or not request.goal:
        return request
    if choice.traits.context and request.size <= choice.traits.context:
        return request
    goal = clip(request.goal, choice.window // 3)
    return replace(request, instructions=f"{request.instructions}\n# Your goal now\n{goal}")


async def _stream(
    choice: ModelChoice, request: Request, messages: list[ModelMessage], show: Callable[[str], None]
) -> ModelResponse:
    model = connect(choice)
    async with model_request_stream(
        model,
        messages,
        model_settings=settings_for(choice, model, request),
        model_request_parameters=_parameters(choice, request),
    ) as stream:
        with _showing(lambda: stream.get().text or "", show):
            async for _ in stream:
                pass
        response = stream.get()
    is_refusal = response.finish_reason == "content_filter"
    if not (response.parts or response.usage.total_tokens or is_refusal):
        raise ValueError("It had no choices.")
    return replace(response, model_id=choice.name)


def _parameters(choice: ModelChoice, request: Request) -> ModelRequestParameters:
    functions = [each for each in request.functions if request.insist_on in ("", each.name)]
    if request.insist_on and choice.is_self_hosted:
        # Ask for structured output, which the server constrains from the first token. If a small
        # model is forced to call a tool instead, it talks without end: it is not allowed to stop,
        # and does not think of making the call.
        shape = OutputObjectDefinition(
            _only_required(functions[0].schema), name=request.insist_on, strict=False
        )
        return ModelRequestParameters(output_mode="native", output_object=shape)
    return ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=f.name,
                description=f.description,
                parameters_json_schema=f.schema,
                strict=False,
            )
            for f in functions
        ]
    )


def _only_required(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop the optional fields. A small model would fill them all, and call every task safe."""
    if "items" in schema:
        return {**schema, "items": _only_required(schema["items"])}
    kept = {name: _only_required(schema["properties"][name]) for name in schema.get("required", ())}
    return {**schema, "properties": kept} if kept else schema


@contextmanager
def _showing(so_far: Callable[[], str], show: Callable[[str], None]) -> Iterator[None]:
    """Show the text a few times a second while it grows, and take it away at the end."""
    shown = ""

    async def refresh() -> None:
        nonlocal shown
        while True:
            await asyncio.sleep(_SHOW_EVERY)
            if (text := so_far()) != shown:
                show(shown := text)

    task = asyncio.create_task(refresh())
    try:
        yield
    finally:
        task.cancel()
        if shown:
            show("")
