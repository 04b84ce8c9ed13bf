"""The relay's own errors, in the shape that each format's clients understand."""

import json
from http import HTTPStatus

from tools.hosted.presets import Format

_ANTHROPICS_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    502: "api_error",
}
_GOOGLES_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    502: "UNAVAILABLE",
}


class Rejection(Exception):
    """The agent gets this error in place of the model's answer."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status

    def body(self, format: Format) -> bytes:
        message = f"Helix's model relay: {self}"
        kind = _ANTHROPICS_TYPES.get(self.status, "invalid_request_error")
        body: dict[str, object]
        if format is Format.ANTHROPIC:
            body = {"type": "error", "error": {"type": kind, "message": message}}
        elif format is Format.GEMINI:
            status = _GOOGLES_STATUSES.get(self.status, "INVALID_ARGUMENT")
            body = {"error": {"code": self.status, "message": message, "status": status}}
        else:
            body = {"error": {"message": message, "type": kind, "param": None, "code": None}}
        return json.dumps(body).encode()


def forbidden(message: str) -> Rejection:
    return Rejection(HTTPStatus.FORBIDDEN, message)


def malformed(message: str) -> Rejection:
    return Rejection(HTTPStatus.BAD_REQUEST, message)
