"""One streamed request to a model's provider. The loop around it is the controller's."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelResponse,
)
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from runs.planners.base import Unavailable
from runs.planners.model.messages import messages_of
from runs.planners.model.providers import provider_of
from runs.planners.model.request import SMALLEST_CONTEXT, Request, reply_tokens, room_in
from runs.planners.model.settings import ModelChoice
from tools.core.text import shorten

# The run sleeps between attempts, so the provider's own library must not retry.
_SETTINGS = ModelSettings(max_retries=0, request_timeout=1800, timeout=600, cache=True)
_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|too many tokens", re.I)
_SHOW_EVERY = 0.15


async def send(choice: ModelChoice, request: Request, show: Callable[[str], None]) -> ModelResponse:
    """Send the request and return the whole response. Every failure raises Unavailable."""
    model = _connect(choice)
    parameters = _parameters(choice, request)
    settings = ModelSettings(**_SETTINGS)
    if choice.context and choice.is_local:  # a small model can ramble until its context is full
        settings["max_tokens"] = reply_tokens(choice.context)
    try:
        async with model_request_stream(
            model,
            messages_of(request),
            model_settings=settings,
            model_request_parameters=parameters,
        ) as stream:
            with _showing(lambda: stream.get().text or "", show):
                async for _ in stream:
                    pass
            response = stream.get()
        if not response.parts and not response.usage.total_tokens:
            raise ValueError("It had no choices.")
        return response
    except Exception as error:
        raise _explain(choice, request, error) from error


def _parameters(choice: ModelChoice, request: Request) -> ModelRequestParameters:
    functions = [each for each in request.functions if request.insist_on in ("", each.name)]
    if request.insist_on and choice.is_local:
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


@lru_cache(maxsize=16)
def _connect(choice: ModelChoice) -> Model:
    """Return the cached model. That is safe because all requests use the same event loop."""
    provider, name = provider_of(choice.name), choice.name.partition(":")[2]
    options = {"base_url": choice.base_url, "api_key": choice.api_key}
    if choice.base_url and provider == "openai":
        # Compatible servers speak /chat/completions, and must never be sent OPENAI_API_KEY.
        provider = "openai-chat"
        options["api_key"] = choice.api_key or "none"
    if provider == "ollama":
        server = choice.base_url or "http://localhost:11434"
        options["base_url"] = server.removesuffix("/v1") + "/v1"

    def make(provider_name: str) -> Provider[Any]:
        return infer_provider_class(provider_name)(**{k: v for k, v in options.items() if v})

    try:
        if not name:
            raise ValueError("It must have the form provider:name.")
        return infer_model(f"{provider}:{name}", make)
    except (exceptions.UserError, ValueError, TypeError, ImportError) as error:
        raise Unavailable(
            f"The model {choice.name!r} cannot be used. {error}", passing=False
        ) from error


def _explain(choice: ModelChoice, request: Request, error: Exception) -> Unavailable:
    said = shorten(str(getattr(error, "body", None) or error) or type(error).__name__, 500)
    # A server may repeat the key, or the query of its address, which can hold one.
    for secret in filter(None, (choice.api_key, choice.base_url.partition("?")[2])):
        said = said.replace(secret, "[redacted]")
    status = getattr(error, "status_code", None)
    where = f"The model {choice.name}" + (f" at {choice.shown_address}" if choice.base_url else "")
    if status in (401, 403):
        advice = "Check it on the Models page, or in the environment."
        return Unavailable(
            f"{where} refused the API key ({status}). {advice} {said}", passing=False
        )
    if isinstance(error, exceptions.ModelContextWindowExceededError) or (
        status in (400, 413, 422) and _TOO_LONG.search(said)
    ):
        advice = "Helix sends less. Set its context on the Models page or with HELIX_MODEL_CONTEXT."
        message = f"{where} found the request too long. {advice} {said}"
        return Unavailable(
            message,
            passing=True,
            retry_after=0,
            shrink_to=max(request.size * 7 // 10, room_in(SMALLEST_CONTEXT)),
        )
    lasting = (
        exceptions.ModelRequestRejectedError,
        exceptions.ModelQuotaExceededError,
        exceptions.UserError,
    )
    if isinstance(error, lasting) or (status and status < 500 and status not in (408, 409, 429)):
        return Unavailable(f"{where} refused the request ({status}): {said}", passing=False)
    problem = f"answered {status}" if status else "gave no usable answer"
    retry_after = getattr(error, "retry_after", None)
    return Unavailable(f"{where} {problem}: {said}", passing=True, retry_after=retry_after)
