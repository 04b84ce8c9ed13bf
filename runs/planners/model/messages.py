"""A request's history, as pydantic-ai's messages."""

from collections.abc import Sequence

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ToolReturnPart,
    UserPromptPart,
)

from runs.data import storage
from runs.planners.model.attachments import GONE
from runs.planners.model.request import Picture, Request


def messages_of(request: Request) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    parts = _said(request.opening, request.opening_pictures)
    for exchange in request.exchanges:
        parts += _said(exchange.prompt, exchange.pictures)
        messages.append(ModelRequest(parts, instructions=request.instructions))
        messages += exchange.reply
        parts = [
            ToolReturnPart(result.tool, _result(result.text, result.pictures), result.ref)
            for result in exchange.results
        ]
    parts += _said(request.prompt, request.pictures)
    return [*messages, ModelRequest(parts, instructions=request.instructions)]


def _said(text: str, pictures: Sequence[Picture]) -> list[ModelRequestPart]:
    if not pictures:
        return [UserPromptPart(text)] if text else []
    content = [text, *(part for picture in pictures for part in _shown(picture))]
    words = [part for part in content if isinstance(part, str)]
    if words != content:
        return [UserPromptPart([part for part in content if part])]
    return [UserPromptPart("\n".join(words))] if any(words) else []


def _result(text: str, pictures: Sequence[Picture]) -> str | list[str | BinaryContent]:
    """All the words are one text, because several would be sent as a JSON list."""
    if not pictures:
        return text
    content = [text, *(part for picture in pictures for part in _shown(picture))]
    words = "\n".join(part for part in content if isinstance(part, str))
    images = [part for part in content if isinstance(part, BinaryContent)]
    return [words, *images] if images else words


def _shown(picture: Picture) -> list[str | BinaryContent]:
    if picture.left_out:
        return [picture.caption]
    try:
        data = storage.blobs().read(picture.file.content)
    except FileNotFoundError:
        return [Picture(picture.file, GONE).caption]
    return [picture.caption, BinaryContent(data, media_type=picture.file.media_type)]
