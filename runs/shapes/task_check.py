"""A task's check: a command, or the arguments of a `shell` call."""

from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

from runs.shapes.promotion_terms import ShellArguments

_TEXT = TypeAdapter(str, config={"coerce_numbers_to_str": True})


def _in_one_form(given: object) -> str | ShellArguments:
    """Choose the form first, so that an error is about that form alone."""
    if isinstance(given, dict | ShellArguments):
        return ShellArguments.model_validate(given)
    return _TEXT.validate_python(given)


Check = Annotated[str | ShellArguments, BeforeValidator(_in_one_form)]


def arguments_of(check: str | ShellArguments | None) -> dict[str, Any]:
    """Return the arguments of its `shell` call, or {} if there is no check."""
    if isinstance(check, ShellArguments):
        return check.stored()
    return {"command": check} if check else {}
