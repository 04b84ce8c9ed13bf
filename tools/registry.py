"""Turning a typed, documented function into a tool, and finding tools by name."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from docstring_parser import parse as parse_docstring
from pydantic import ConfigDict, Field, create_model

from tools.base import Assessment, Effect, Tool
from tools.errors import Refused
from tools.risk import Risk
from tools.text import suggest

DEFAULT_GRANTS = ("read_file", "list_files", "search", "write_file", "edit_file", "shell", "wait")
_BUILT_IN = ("tools.files.read", "tools.files.write", "tools.shell.tool", "tools.wait")

_tools: dict[str, Tool] = {}


class UnknownTool(Refused):
    pass


def tool(
    *,
    risk: Risk,
    effect: Effect = Effect.IRREVERSIBLE,
    timeout: float = 60,
    predicate: Callable[..., Assessment] | None = None,
    reconcile: Callable[..., object] | None = None,
) -> Callable[[Callable[..., object]], Tool]:
    """Register a function as a tool. Its first parameter takes the Context.

    The other parameters give the schema, and the docstring the descriptions. `predicate` takes
    the same parameters and assesses one call; without it every call has `risk`.
    """

    def register(function: Callable[..., object]) -> Tool:
        name = function.__name__
        if name in _tools:
            raise ValueError(f"There already is a tool named {name!r}.")
        doc = parse_docstring(inspect.getdoc(function) or "")
        notes = {parameter.arg_name: parameter.description for parameter in doc.params}
        arguments = create_model(
            name, __config__=ConfigDict(extra="forbid"), **_fields(function, notes)
        )
        description = " ".join((doc.description or name).split())
        _tools[name] = Tool(
            name, description, arguments, function, risk, effect, timeout, predicate, reconcile
        )
        return _tools[name]

    return register


def all_tools() -> Mapping[str, Tool]:
    """By name, so that their order in a model's request does not depend on that of imports."""
    _load()
    return dict(sorted(_tools.items()))


def find_tool(name: str) -> Tool:
    _load()
    if found := _tools.get(name):
        return found
    raise UnknownTool(f"There is no tool named {name!r}. {suggest(name, _tools)}")


@cache
def _load() -> None:
    for module in _BUILT_IN:
        import_module(module)


def _fields(function: Callable[..., object], notes: Mapping[str, str | None]) -> dict[str, Any]:
    hints = get_type_hints(function, include_extras=True)
    fields = {}
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        if name not in hints:
            raise TypeError(f"{function.__name__}: the parameter {name!r} needs a type.")
        default: Any = ... if parameter.default is parameter.empty else parameter.default
        description = " ".join((notes.get(name) or "").split()) or None
        fields[name] = (hints[name], Field(default, description=description))
    return fields
