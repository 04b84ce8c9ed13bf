"""Why a request to a model failed, and whether to wait, to send less or to ask a person."""

import re

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from runs.planners.base import Thought, Unavailable
from runs.planners.model.request import SMALLEST_CONTEXT, Request, room_in
from runs.planners.model.settings import ModelChoice
from tools.core.text import shorten

_TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long|too many tokens", re.I)
_OVER_THE_RATE = re.compile(r"request too large(?:.*limit (\d+), requested ([1-9]\d*))?", re.I)
_ABOUT_IMAGES = re.compile(r"image|vision|multi.?modal|mmproj|content.*must be a string", re.I)
_LEAST_BESIDE_THE_TOOLS = 1500  # bytes
_LASTING = (
    exceptions.ModelRequestRejectedError,
    exceptions.ModelQuotaExceededError,
    exceptions.UserError,
)


def explain(choice: ModelChoice, request: Request | None, error: Exception) -> Unavailable:
    if isinstance(error, Unavailable):
        return error
    said, where = _said(choice, error), _where(choice)
    status = getattr(error, "status_code", None)
    code = f" ({status})" if status else ""
    if status in (401, 403) or isinstance(error, exceptions.ModelAuthenticationError):
        advice = "Check it on the Models page, or in the environment."
        return Unavailable(f"{where} refused the API key{code}. {advice} {said}", passing=False)
    if request and (over := _OVER_THE_RATE.search(said)):
        # No wait helps a request that is larger than a whole minute's allowance.
        share = int(over[1]) / int(over[2]) if over[1] else 1
        return too_long(choice, request, said, share)
    if request and (
        isinstance(error, exceptions.ModelContextWindowExceededError)
        or status == 413
        or (status in (400, 422) and _TOO_LONG.search(said))
    ):
        advice = "Set its context on the Models page or with HELIX_MODEL_CONTEXT."
        return too_long(choice, request, f"{advice} {said}")
    if isinstance(error, _LASTING) or (status and status < 500 and status not in (408, 409, 429)):
        return Unavailable(f"{where} refused the request{code}: {said}", passing=False)
    problem = f"answered {status}" if status else "gave no usable answer"
    retry_after = getattr(error, "retry_after", None)
    return Unavailable(f"{where} {problem}: {said}", passing=True, retry_after=retry_after)


def too_long(choice: ModelChoice, request: Request, said: str, share: float = 1) -> Unavailable:
    """`share` is the part of the request that the server would have taken, if it said so."""
    fixed = Request(request.instructions, request.functions, "").size
    least = min(fixed + _LEAST_BESIDE_THE_TOOLS, room_in(SMALLEST_CONTEXT))
    size = max(int(request.size * min(0.7, share * 0.9)), least)
    problem = f"{_where(choice)} found the request too long"
    if size >= request.size:
        return Unavailable(f"{problem}, and Helix cannot send less. {said}", passing=False)
    message = f"{problem}, so Helix sends less. {said}"
    return Unavailable(message, passing=True, shrink_to=size)


def refusal(choice: ModelChoice, response: ModelResponse, spent: Thought) -> Unavailable:
    """Explain a reply that the model declined to give, or that the provider's filter stopped."""
    details = response.provider_details or {}
    names = ("finish_reason", "block_reason", "block_reason_message", "refusal")
    reasons = [str(details[name]) for name in names if details.get(name)]
    said = shorten(": ".join(filter(None, [*reasons, spent.text])) or "It gave no reason.", 500)
    message = f"{_where(choice)} refused to answer, so nothing of its reply was run. {said}"
    return Unavailable(message, passing=False, spent=spent)


def is_about_images(choice: ModelChoice, error: Exception) -> bool:
    status = getattr(error, "status_code", None)
    return status in (400, 404, 413, 415, 422, 500) and bool(
        _ABOUT_IMAGES.search(_said(choice, error))
    )


def _where(choice: ModelChoice) -> str:
    return f"The model {choice.name}" + (f" at {choice.shown_address}" if choice.base_url else "")


def _said(choice: ModelChoice, error: Exception) -> str:
    body = getattr(error, "body", None)
    for name in ("error", "message"):
        body = body.get(name, body) if isinstance(body, dict) and "metadata" not in body else body
    said = str(body or error) or type(error).__name__
    # A server may repeat the key, or the query of its address, which can hold one.
    for secret in filter(None, (choice.api_key, choice.base_url.partition("?")[2])):
        said = said.replace(secret, "[redacted]")
    return shorten(said, 500)
