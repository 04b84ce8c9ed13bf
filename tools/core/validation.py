"""Checking arguments against a pydantic model, with errors that name the place and the cause."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from tools.core.errors import Refused
from tools.core.text import DEEPEST_JSON, is_too_deep, storable, storable_json, suggest

Model = TypeVar("Model", bound=BaseModel)
Where = tuple[str | int, ...]


class InvalidArguments(Refused):
    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__(" ".join(f"{place}: {cause}" for place, cause in problems))
        self.problems = problems


def require_storable(args: object) -> dict[str, Any]:
    if not isinstance(args, dict):
        raise InvalidArguments([("arguments", "must be an object of names and values.")])
    if is_too_deep(args):
        raise InvalidArguments([("arguments", f"are nested more than {DEEPEST_JSON} levels deep.")])
    for name, value in args.items():
        if storable_json(value) != value:
            cause = "holds a NUL character, a lone surrogate or a number that is not finite."
            raise InvalidArguments([(storable(str(name)), cause)])
    return args


def parse_arguments(model: type[Model], args: object) -> Model:
    try:
        return model.model_validate(require_storable(args))
    except ValidationError as error:
        problems = [
            (".".join(map(str, where)) or "arguments", cause)
            for where, cause in explain(model, error)
        ]
        raise InvalidArguments(problems) from None


def explain(model: type[BaseModel], error: ValidationError) -> list[tuple[Where, str]]:
    """The first few problems, each with its place and its cause."""
    # A misspelt name is reported as both unknown and missing. Unknown explains more, so goes first.
    details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    return [(detail["loc"], _cause(model, detail)) for detail in details[:5]]


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Untitled)
    schema.pop("title", None)
    schema.pop("description", None)
    return schema


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and models pay for them in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _cause(model: type[BaseModel], detail: ErrorDetails) -> str:
    match detail["type"], detail["input"]:
        case "missing", _:
            return "is required."
        case "extra_forbidden", _:
            *owner, name = detail["loc"]
            return f"is not known. {suggest(str(name), _names_at(model, owner))}"
        case "model_type", _:
            return "must be a mapping of names and values."
        case "string_type", list() | dict():
            return "must be text. Put text that begins with [ or { in quotes."
        case ("string_type", None) | ("string_too_short", ""):
            return "is empty."
    return detail["msg"].removeprefix("Value error, ").rstrip(".") + "."


def _names_at(model: type[BaseModel], where: Sequence[str | int]) -> set[str]:
    top = model.model_json_schema()

    def options(schema: Any) -> list[dict[str, Any]]:
        if not isinstance(schema, dict):
            return []
        if "$ref" in schema:
            return [top["$defs"][schema["$ref"].rpartition("/")[2]]]
        return [each for option in schema.get("anyOf", ()) for each in options(option)] or [schema]

    def within(schema: dict[str, Any], step: str | int) -> Any:
        others = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
        named = schema.get("properties", {}).get(step) or others[-1]
        return schema.get("items") if isinstance(step, int) else named

    found = options(top)
    for step in where:  # a step that leads nowhere only names a member of a union
        found = [each for schema in found for each in options(within(schema, step))] or found
    return {name for schema in found for name in schema.get("properties", ())}
