"""Turning exceptions into the API's error responses."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from runs.errors import Invalid, Refusal, TooSoon, as_refusal
from tools.core.text import storable_json


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Give every error a `detail`. An error about input also lists each field with its causes."""
    error = as_refusal(error) or error
    if isinstance(error, Refusal):
        fields = {error.field: [error.cause]} if isinstance(error, Invalid) else {}
        headers = (
            {"Retry-After": str(math.ceil(error.seconds))} if isinstance(error, TooSoon) else {}
        )
        return Response(
            storable_json({**fields, "detail": error.message}), error.status, headers=headers
        )
    response = exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.ValidationError):
        causes = response.data if isinstance(response.data, Mapping) else {"body": response.data}
        fields = {name: list(_flatten(cause)) for name, cause in causes.items()}
        detail = " ".join(f"{name}: {' '.join(texts)}" for name, texts in fields.items())
        response.data = storable_json({**fields, "detail": detail})
    return response


def _flatten(cause: object) -> Iterator[str]:
    if isinstance(cause, Mapping):
        yield from (f"{key}: {text}" for key, inner in cause.items() for text in _flatten(inner))
    elif isinstance(cause, list):
        yield from (text for inner in cause for text in _flatten(inner))
    else:
        yield str(cause)
