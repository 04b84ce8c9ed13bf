"""A request to a model, as plain values. They cross from the database thread to the model's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from runs.planners.controls import Control
from tools.base import Tool
from tools.core.validation import schema_of

SMALLEST_CONTEXT = 4000  # tokens; our own instructions and tools take half of that
_KEYWORDS = ("type", "description", "enum", "const", "default", "required", "minItems")
_DEEPEST_SCHEMA = 12
_PER_MESSAGE = 40  # bytes of framing


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    schema: dict[str, Any]

    @classmethod
    def for_tool(cls, tool: Tool) -> "Function":
        return cls(tool.name, tool.description, _plain(tool.schema, tool.schema))

    @classmethod
    def of(cls, control: type[Control]) -> "Function":
        schema = schema_of(control)
        return cls(control.name, " ".join((control.__doc__ or "").split()), _plain(schema, schema))

    @cached_property
    def size(self) -> int:
        return size_of(self.name, self.description, json.dumps(self.schema))


@dataclass(frozen=True)
class CallResult:
    ref: str
    tool: str
    text: str


@dataclass(frozen=True)
class Exchange:
    """An earlier turn: what the model was told, what it replied, and what came of its calls."""

    seq: int
    prompt: str
    transcript: str
    results: Sequence[CallResult]

    @cached_property
    def size(self) -> int:
        return size_of(self.prompt, self.transcript, *(result.text for result in self.results))


@dataclass(frozen=True)
class Request:
    instructions: str
    functions: Sequence[Function]
    opening: str
    exchanges: Sequence[Exchange] = ()
    prompt: str = ""
    insist_on: str = ""  # the one function that it should now call

    @property
    def size(self) -> int:
        own = size_of(self.instructions, self.opening, self.prompt)
        parts: list[Function | Exchange] = [*self.functions, *self.exchanges]
        return own + sum(part.size for part in parts)


def size_of(*texts: str) -> int:
    """Return a size in bytes. Helix counts bytes because it has no tokenizer for most models."""
    return sum(len(text.encode(errors="replace")) + _PER_MESSAGE for text in texts)


def reply_tokens(context: int) -> int:
    return min(context // 5, 16_000)


def room_in(context: int) -> int:
    """The bytes that a request may have: three to a token, with some tokens left for the reply."""
    return (context - reply_tokens(context)) * 3


def clip(text: str, size: int) -> str:
    """At most about `size` bytes from both ends of a text."""
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    half = max(size // 2 - 20, 20)
    head, tail = (end.decode(errors="ignore") for end in (data[:half], data[-half:]))
    return f"{head}\n[… {len(data) - 2 * half:,} bytes cut …]\n{tail}"


def _plain(schema: dict[str, Any], whole: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Simplify a schema by removing references, nulls and bounds, which Helix checks itself.

    llama.cpp turns a schema into a grammar, and refuses a schema with an unanchored pattern.
    """
    if "$ref" in schema:
        target = whole.get("$defs", {}).get(schema["$ref"].rpartition("/")[2], {})
        schema = {"description": None, **schema} | {
            k: v for k, v in target.items() if k != "description"
        }
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1 and depth < _DEEPEST_SCHEMA:
        outer = {key: value for key, value in schema.items() if key != "anyOf"}
        return _plain(options[0] | outer, whole, depth + 1)
    plain = {
        key: value
        for key, value in schema.items()
        if key in _KEYWORDS and value not in (None, "", [])
    }
    if depth < _DEEPEST_SCHEMA:
        inner = partial(_plain, whole=whole, depth=depth + 1)
        if "properties" in schema:
            plain["properties"] = {name: inner(each) for name, each in schema["properties"].items()}
        if isinstance(schema.get("items"), dict):
            plain["items"] = inner(schema["items"])
        if options:
            plain["anyOf"] = list(map(inner, options))
    return plain
