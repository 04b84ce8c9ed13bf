"""A request to a model, as plain values. They cross from the database thread to the model's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runs.planners.controls import Control
from runs.planners.model.schemas import portable
from tools.base import Tool
from tools.core.attached import Attached
from tools.core.validation import schema_of

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage

SMALLEST_CONTEXT = 4000  # tokens; our own instructions and tools take half of that
_SHORTEST_RESULT = 100
_PER_MESSAGE = 40  # bytes of framing
_MOST_PICTURES = 100  # Anthropic refuses a request with more
NO_ROOM = "You cannot see it, because your context has no room for it here."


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
class Picture:
    file: Attached
    left_out: str = ""  # why the model is only told of it

    @property
    def caption(self) -> str:
        about = f"The image {self.file.name} ({self.file.path}, {self.file.measure})"
        return f"[{about} is left out. {self.left_out}]" if self.left_out else f"[{about}:]"

    @property
    def size(self) -> int:
        """Count it as the text that would take as many tokens, at about 750 pixels to a token.

        A heavy file counts for more, so that a full context stays below the providers' 32 MB.
        """
        weight = max(self.file.width * self.file.height // 250, self.file.size // 40, 3000)
        return size_of(self.caption) + (0 if self.left_out else weight)


@dataclass(frozen=True)
class CallResult:
    ref: str
    tool: str
    text: str
    pictures: Sequence[Picture] = ()

    def without_pictures(self) -> "CallResult":
        told = [Picture(each.file, each.left_out or NO_ROOM) for each in self.pictures]
        return replace(self, pictures=told)


@dataclass(frozen=True)
class Exchange:
    """An earlier turn: what the model was told, what it replied, and what came of its calls."""

    seq: int
    prompt: str
    transcript: str
    results: Sequence[CallResult]
    pictures: Sequence[Picture] = ()  # those of the prompt

    @cached_property
    def reply(self) -> list["ModelMessage"]:
        from pydantic_ai.messages import ModelMessagesTypeAdapter  # slow to import

        return ModelMessagesTypeAdapter.validate_json(self.transcript)

    @cached_property
    def all_pictures(self) -> list[Picture]:
        return [*self.pictures, *(each for result in self.results for each in result.pictures)]

    @cached_property
    def size(self) -> int:
        texts = size_of(self.prompt, self.transcript, *(result.text for result in self.results))
        return texts + sum(picture.size for picture in self.all_pictures)

    def cut_to(self, size: int) -> "Exchange | None":
        """Cut the results to fit `size`. Returns None if even the reply does not fit."""
        if self.size <= size:
            return self
        bare = replace(self, results=[replace(result, text="") for result in self.results])
        if size - bare.size < _SHORTEST_RESULT * len(self.results) or not self.results:
            in_words = replace(self, results=[r.without_pictures() for r in self.results])
            return in_words.cut_to(size) if in_words.size < self.size else None
        texts = share([result.text for result in self.results], size - bare.size)
        cut = zip(self.results, texts, strict=True)
        return replace(bare, results=[replace(result, text=text) for result, text in cut])


@dataclass(frozen=True)
class Request:
    instructions: str
    functions: Sequence[Function]
    opening: str
    exchanges: Sequence[Exchange] = ()
    prompt: str = ""
    insist_on: str = ""  # the one function that it should now call
    goal: str = ""  # what the model is working on, if more turns will follow this one
    opening_pictures: Sequence[Picture] = ()
    pictures: Sequence[Picture] = ()  # those of the prompt

    @cached_property
    def size(self) -> int:
        own = size_of(self.instructions, self.opening, self.prompt)
        parts: list[Function | Exchange | Picture] = [*self.functions, *self.exchanges]
        return own + sum(part.size for part in [*parts, *self.opening_pictures, *self.pictures])

    def fits(self, room: int) -> bool:
        earlier = (picture for exchange in self.exchanges for picture in exchange.all_pictures)
        pictures = [*self.opening_pictures, *earlier, *self.pictures]
        return self.size <= room and sum(not each.left_out for each in pictures) <= _MOST_PICTURES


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


def share(texts: list[str], size: int) -> list[str]:
    """Cut the longest texts to the same length, so that together they have `size` bytes."""
    for place, length in enumerate(sorted(map(size_of, texts))):
        if length > (each := size // (len(texts) - place)):
            return [clip(text, each) for text in texts]
        size -= length
    return texts
