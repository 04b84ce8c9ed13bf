"""Which requests the relay takes, and what it sends to the provider for each."""

import json
import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from runs.planners.model.settings import ModelChoice
from runs.relay import screening
from runs.relay.caller import Head
from runs.relay.errors import Rejection, forbidden, malformed
from runs.relay.routes import formats_of
from tools.hosted.presets import Format

_VERSION = re.compile(r"^/(v1(beta|alpha)?/)?")
_PATHS = {
    "chat/completions": Format.CHAT,
    "responses": Format.RESPONSES,
    "messages": Format.ANTHROPIC,
    "messages/count_tokens": Format.ANTHROPIC,
}
_GEMINIS_PATH = re.compile(r"models/(.+):(generateContent|streamGenerateContent|countTokens)")
_PASSED_HEADERS = ("accept", "anthropic-beta", "anthropic-version")
_PASSED_QUERY = {("alt", "sse"), ("beta", "true")}


@dataclass(frozen=True)
class ModelRequest:
    format: Format
    path: str  # after the version of the provider's API
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    left_out: list[str]  # the names of the fields and tools that are not passed on
    hides_usage: bool  # the relay has asked for usage, and the agent does not expect it

    @property
    def is_free(self) -> bool:
        """Whether it only counts the tokens of a prompt."""
        return self.path.endswith(("/count_tokens", ":countTokens"))


def format_of(head: Head) -> Format:
    """Return the format that the caller speaks. For an unknown path, that is a guess."""
    path = _VERSION.sub("", head.path)
    if path in _PATHS:
        return _PATHS[path]
    if _GEMINIS_PATH.fullmatch(path) or "x-goog-api-key" in head.headers:
        return Format.GEMINI
    return Format.ANTHROPIC if "anthropic-version" in head.headers else Format.CHAT


def allowed_path(head: Head, model: ModelChoice) -> str:
    """Return the request's path without its version. Raises Rejection."""
    path = _VERSION.sub("", head.path)
    geminis = _GEMINIS_PATH.fullmatch(path)
    if head.method != "POST" or not (geminis or path in _PATHS):
        raise Rejection(HTTPStatus.NOT_FOUND, "Only requests for a model's reply are passed on.")
    if (format := format_of(head)) not in formats_of(model):
        message = f"{model.name} does not speak {format.label}, and the relay does not translate."
        raise Rejection(HTTPStatus.NOT_FOUND, message)
    if geminis:
        _require_chosen(geminis[1], model)
    return path


def prepare(head: Head, path: str, sent: bytes, model: ModelChoice) -> ModelRequest:
    """Raises Rejection."""
    format = format_of(head)
    try:
        given = json.loads(sent)
        if not isinstance(given, dict):
            raise ValueError("It must be an object.")
        if format is not Format.GEMINI:
            _require_chosen(given.get("model"), model)
        body, left_out = screening.screen(given, format)
        hides_usage = format is Format.CHAT and _ask_for_usage(body)
        # Written anew, so that the provider cannot read a repeated field in another way.
        written = json.dumps(body, allow_nan=False, separators=(",", ":")).encode()
    except (ValueError, RecursionError) as error:
        raise malformed(f"The request's JSON cannot be used. {error}") from None
    passed = {name: value for name, value in head.headers.items() if name in _PASSED_HEADERS}
    headers = {name: value for name, value in passed.items() if value.isascii()}
    query = dict(head.query.items() & _PASSED_QUERY)
    return ModelRequest(format, path, query, headers, written, left_out, hides_usage)


def _require_chosen(name: object, model: ModelChoice) -> None:
    if name != model.bare_name:
        raise forbidden(f"This run may use only the model {model.bare_name}.")


def _ask_for_usage(body: dict[str, Any]) -> bool:
    """Make a chat's stream end with its usage. Return whether the agent had not asked for that."""
    options = body.get("stream_options")
    options = options if isinstance(options, dict) else {}
    if not body.get("stream") or options.get("include_usage") is True:
        return False
    body["stream_options"] = {**options, "include_usage": True}
    return True
