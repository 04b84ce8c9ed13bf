"""Fitting a history to the model that is asked now, which may not be the one that wrote it."""

from copy import copy
from dataclasses import replace

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequestPart,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from runs.planners.model.settings import ModelChoice

_LEFT_OUT = "[There is an image here, but your server refused it, so you cannot see it.]"


def for_model(messages: list[ModelMessage], choice: ModelChoice) -> list[ModelMessage]:
    """Leave out other models' reasoning. A server refuses the signatures and ids of another."""
    return [
        _bare(each)
        if isinstance(each, ModelResponse) and each.model_id not in (None, choice.name)
        else each
        for each in messages
    ]


def _bare(response: ModelResponse) -> ModelResponse:
    parts = [
        TextPart(part.content)
        if isinstance(part, TextPart)
        else ToolCallPart(part.tool_name, part.args_as_dict(), part.tool_call_id)
        for part in response.parts
        if isinstance(part, TextPart | ToolCallPart)
    ]
    return ModelResponse(parts, timestamp=response.timestamp)


def without_images(messages: list[ModelMessage]) -> list[ModelMessage]:
    return [
        each
        if isinstance(each, ModelResponse)
        else replace(each, parts=list(map(_in_words, each.parts)))
        for each in messages
    ]


def _in_words(part: ModelRequestPart) -> ModelRequestPart:
    if isinstance(part, UserPromptPart | ToolReturnPart) and isinstance(part.content, list):
        said = (_LEFT_OUT if isinstance(x, BinaryContent) else str(x) for x in part.content)
        part = copy(part)
        part.content = "\n".join(said)
    return part
