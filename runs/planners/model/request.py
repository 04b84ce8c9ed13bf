"""A request to a model, as plain values. They cross from the database thread to the model's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from runs.planners.controls import Control
from runs.planners.model.schemas import portable
from tools.base import Tool
from tools.core.validation import schema_of

SMALLEST_CONTEXT = 4000  # tokens; our own instructions and tools take half of that
_SHORTEST_RESULT = 100
_PER_MESSAGE = 40  # bytes of framing


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    schema: dict[str, Any]

    @classmethod
    def for_tool(cls, tool: Tool) -> "Function":
        return cls(tool.name, tool.description, portable(tool.schema, brief=not tool.origin))

    @classmethod
    def of(cls, control: type[Control]) -> "Function":
        schema = portable(schema_of(control), brief=True)
        return cls(control.name, " ".join((control.__doc__ or "").split()), schema)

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

    def cut_to(self, size: int) -> "Exchange | None":
        """Cut the results to fit `size`. Returns None if even the reply does not fit."""
        if self.size <= size:
            return self
        bare = replace(self, results=[replace(result, text="") for result in self.results])
        each = (size - bare.size) // max(len(self.results), 1)
        if each < _SHORTEST_RESULT or not self.results:
            return None
        return replace(bare, results=[replace(r, text=clip(r.text, each)) for r in self.results])


@dataclass(frozen=True)
class Request:
    instructions: str
    functions: Sequence[Function]
    opening: str
    exchanges: Sequence[Exchange] = ()
    prompt: str = ""
    insist_on: str = ""  # the one function that it should now call
    goal: str = ""  # what the model is working on, if more turns will follow this one

    @property
    def size(self) -> int:
        own = size_of(self.instructions, self.opening, self.prompt)
        parts: list[Function | Exchange] = [*self.functions, *self.exchanges]
        return own + sum(part.size for part in parts)


def size_of(*texts: str) -> int:
    """Return a size in bytes. Helix counts bytes because it has no tokenizer for most models."""
    return sum(len(text.encode(errors="replace")) + _PER_MESSAGE for text in texts)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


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
