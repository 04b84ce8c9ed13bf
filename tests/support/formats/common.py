"""What the formats share."""

import itertools
import json
import re
from typing import NamedTuple

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
ids = itertools.count(1)


class Said(NamedTuple):
    role: str  # system, user, assistant, tool or image
    text: str  # of an image, its base64


class Unencoded(dict):
    """Arguments that are sent as an object, as some servers do, and not as a JSON string."""


def pieces(text):
    step = max(len(text) // 3, 1)
    return [text[start : start + step] for start in range(0, len(text), step)]


def arguments(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def id_of(call):
    return f"call_{next(ids)}" if call.id is None else call.id


def event(kind, **body):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n"


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(block["text"] for block in blocks(content) if "text" in block)


def check_call(id, name, seen):
    if not re.fullmatch(r"[\w-]+", id) or id in seen:
        return f"The tool call id {id!r} is invalid or repeated."
    seen.add(id)
    return not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) and f"Invalid tool name {name!r}."


def check_image_url(url):
    known = url.startswith(tuple(f"data:{kind};base64," for kind in IMAGE_TYPES))
    return "" if known else "You uploaded an unsupported image."


def check_schema(schema):
    if schema.get("type") != "object" or {"oneOf", "anyOf", "allOf"} & set(schema):
        return "A tool's schema must be an object, with no oneOf, anyOf or allOf at the top level."
    if '"items": [' in json.dumps(schema):
        return "A tool's schema must match JSON Schema draft 2020-12."
    return ""


def first(problems):
    return next(filter(None, problems), "")
