"""Checking arguments against a pydantic model, with errors that name the place and the cause."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from tools.errors import Refused
from tools.text import storable, storable_json, suggest

Model = TypeVar("Model", bound=BaseModel)


class InvalidArguments(Refused):
    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__(" ".join(f"{place}: {cause}" for place, cause in problems))
        self.problems = problems


def require_storable(args: object) -> dict[str, Any]:
    if not isinstance(args, dict):
        raise InvalidArguments([("arguments", "must be an object of names and values.")])
    for name, value in args.items():
        if storable_json(value) != value:
            cause = "holds a NUL character, a lone surrogate or a number that is not finite."
            raise InvalidArguments([(storable(str(name)), cause)])
    return args


def parse_arguments(model: type[Model], args: object) -> Model:
    try:
        return model.model_validate(require_storable(args))
    except ValidationError as error:
        # A misspelt name is also reported as a missing one, and explains it, so it comes first.
        details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        raise InvalidArguments([_describe(model, detail) for detail in details[:5]]) from None


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Untitled)
    schema.pop("title", None)
    schema.pop("description", None)
    return schema


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and models pay for them in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _describe(model: type[BaseModel], detail: ErrorDetails) -> tuple[str, str]:
    place = ".".join(map(str, detail["loc"])) or "arguments"
    if detail["type"] == "missing":
        return place, "is required."
    if detail["type"] == "extra_forbidden":
        known = model.model_fields if len(detail["loc"]) == 1 else set(_nested_names(model))
        return place, f"is not known. {suggest(str(detail['loc'][-1]), known)}"
    return place, detail["msg"].removeprefix("Value error, ").rstrip(".") + "."


def _nested_names(model: type[BaseModel]) -> Iterator[str]:
    for definition in model.model_json_schema().get("$defs", {}).values():
        yield from definition.get("properties", ())
