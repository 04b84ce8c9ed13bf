"""What the OpenAPI schema says of every route."""

from typing import Any

_ERRORS = {
    "400": "Bad input. Each field that is at fault is a further key, with its causes.",
    "401": "No valid token.",
    "403": "A role or a token's scope that is too low.",
    "404": "It does not exist, or is not yours to see.",
    "409": "A conflict of state.",
    "413": "The request is over 2 MB, or an attachment is over 20 MB.",
    "415": "The body is not JSON.",
    "429": "Too many requests. See Retry-After.",
}
_ERROR = {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}


def add_errors(result: dict[str, Any], **_: object) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = _ERROR
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, meaning in _ERRORS.items():
                operation["responses"].setdefault(
                    status, {"description": meaning, "content": content}
                )
    return result
