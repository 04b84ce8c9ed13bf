"""Deriving a tool's description and arguments from a typed, documented function."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from docstring_parser import parse as parse_docstring
from pydantic import BaseModel, ConfigDict, Field, create_model

from tools.core.validation import parse_arguments, schema_of


@dataclass(frozen=True)
class Signature:
    description: str
    arguments: type[BaseModel]

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Signature":
        """Leaves out `self` and `context`. Raises TypeError for a parameter without a type."""
        doc = parse_docstring(inspect.getdoc(function) or "")
        notes = {parameter.arg_name: parameter.description or "" for parameter in doc.params}
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name in ("context", "self"):
                continue
            if name not in hints:
                raise TypeError(f"{function.__name__}: the parameter {name!r} needs a type.")
            default: Any = ... if parameter.default is parameter.empty else parameter.default
            note = " ".join(notes.get(name, "").split()) or None
            fields[name] = (hints[name], Field(default, description=note))
        model = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
        return cls(" ".join((doc.description or function.__name__).split()), model)

    @property
    def schema(self) -> dict[str, Any]:
        return schema_of(self.arguments)

    def parse(self, args: object) -> dict[str, Any]:
        return dict(parse_arguments(self.arguments, args))
