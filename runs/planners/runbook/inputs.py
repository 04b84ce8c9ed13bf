"""A runbook's inputs, given as JSON values or as the text that someone typed."""

from collections.abc import Mapping
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from runs.errors import Invalid
from runs.planners.runbook.format import Input, Runbook
from runs.shapes.yaml_reader import as_text
from tools.core.errors import Refused
from tools.core.text import UNSTORABLE, shorten, storable, suggest

_TYPES: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(int | FiniteFloat),
    "boolean": TypeAdapter(bool),
}


def bind(runbook: Runbook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a value of the right type for every input."""
    _require_known(runbook, given)
    return {name: _value_of(runbook, name, given.get(name)) for name in runbook.inputs}


def check_some(runbook: Runbook, given: Mapping[str, Any]) -> None:
    """Check the values that are given, and do not mind the inputs that are left out."""
    _require_known(runbook, given)
    for name, value in given.items():
        _value_of(runbook, name, value)


def _require_known(runbook: Runbook, given: Mapping[str, Any]) -> None:
    for name in given:
        if name not in runbook.inputs:
            cause = f"{storable(name)!r} is not an input of this runbook."
            raise Invalid("inputs", f"{cause} {suggest(name, runbook.inputs)}")


def _value_of(runbook: Runbook, name: str, given: Any) -> Any:
    declared = runbook.inputs[name]
    try:
        return convert(declared, declared.default if given is None else given)
    except Refused as error:
        raise Invalid("inputs", f"The input {name} {error}") from None


def convert(declared: Input, value: Any) -> Any:
    if value is None:
        raise Refused("is required.")
    converted = _typed(declared, value)
    if declared.choices and converted not in choices_of(declared):
        raise Refused(f"must be one of: {', '.join(declared.choices)}.")
    return converted


def choices_of(declared: Input) -> list[Any]:
    return [_typed(declared, choice) for choice in declared.choices]


def _typed(declared: Input, value: Any) -> Any:
    text = as_text(value)
    if storable(text) != text:
        raise Refused(UNSTORABLE)
    wrong = Refused(f"must be of type {declared.type}, and {shorten(text, 60)!r} is not.")
    if isinstance(value, dict | list):
        raise wrong
    try:
        return text if declared.type == "string" else _TYPES[declared.type].validate_python(text)
    except ValidationError:
        raise wrong from None
