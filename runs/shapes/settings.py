"""The description of one setting, from which the API and the pages make their fields.

Nobody writes a `Setting` by hand. `fields_of` reads them from a pydantic model, and
`runs.models.setting.settings_of` reads them from a Django model's columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from pydantic import BaseModel


class Kind(Enum):
    TEXT = auto()
    WHOLE_NUMBER = auto()
    NUMBER = auto()
    FLAG = auto()
    CHOICE = auto()
    LIST = auto()  # of texts
    MAPPING = auto()  # from names to texts
    BUDGET = auto()
    ID = auto()  # of another row


@dataclass(frozen=True, kw_only=True)
class Setting:
    name: str
    kind: Kind
    label: str
    help: str = ""
    default: Any = None
    required: bool = False
    nullable: bool = False
    allow_blank: bool = False  # a request may give an empty text, or empty values in a mapping
    between: tuple[int, int] | None = None  # the lowest and the highest whole number
    choices: Sequence[tuple[str, str]] = ()  # each value with its label

    @property
    def values(self) -> list[str]:
        return [value for value, _ in self.choices]


JSON_TYPES = {
    Kind.TEXT: "string",
    Kind.WHOLE_NUMBER: "integer",
    Kind.NUMBER: "number",
    Kind.FLAG: "boolean",
    Kind.LIST: "array",
    Kind.MAPPING: "object",
}
_KINDS_BY_JSON_TYPE = {json_type: kind for kind, json_type in JSON_TYPES.items()}


def fields_of(model: type[BaseModel], *names: str) -> dict[str, Setting]:
    """Describe the named fields of a pydantic model, or all of them if none is named."""
    schema = model.model_json_schema()
    required = schema.get("required", ())
    return {
        name: _describe(name, schema["properties"][name], required=name in required)
        for name in names or model.model_fields
    }


def _describe(name: str, schema: Mapping[str, Any], *, required: bool) -> Setting:
    alternatives = schema.get("anyOf", [schema])
    shapes = [each for each in alternatives if each["type"] != "null"]
    shape = shapes[-1]  # of `int | float`, the wider
    return Setting(
        name=name,
        kind=Kind.CHOICE if "enum" in shape else _KINDS_BY_JSON_TYPE[shape["type"]],
        label=schema["title"],
        help=schema.get("description", ""),
        default=schema.get("default"),
        required=required,
        nullable=len(alternatives) > len(shapes),
        allow_blank=not required,
        between=(shape["minimum"], shape["maximum"]) if "maximum" in shape else None,
        choices=[(value, value) for value in shape.get("enum", ())],
    )
