"""A request to a model, as plain values. They cross from the database thread to the model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Function:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class CallResult:
    ref: str
    tool: str
    text: str


@dataclass(frozen=True)
class Exchange:
    """An earlier turn: what the model was told, what it replied, and what came of its calls."""

    prompt: str
    transcript: str
    results: Sequence[CallResult]


@dataclass(frozen=True)
class Request:
    instructions: str
    functions: Sequence[Function]
    opening: str
    exchanges: Sequence[Exchange] = ()
    prompt: str = ""
