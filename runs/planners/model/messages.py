"""A request's history, as pydantic-ai's messages."""

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ToolReturnPart,
    UserPromptPart,
)

from runs.planners.model.request import Request


def messages_of(request: Request) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    parts: list[ModelRequestPart] = [UserPromptPart(request.opening)]
    for exchange in request.exchanges:
        parts += [UserPromptPart(exchange.prompt)] if exchange.prompt else []
        messages.append(ModelRequest(parts, instructions=request.instructions))
        messages += ModelMessagesTypeAdapter.validate_json(exchange.transcript)
        parts = [ToolReturnPart(r.tool, r.text, r.ref) for r in exchange.results]
    parts += [UserPromptPart(request.prompt)] if request.prompt else []
    return [*messages, ModelRequest(parts, instructions=request.instructions)]
