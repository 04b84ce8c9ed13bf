"""Form fields made from settings or from a JSON schema, and the values that come back in them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runs.errors import Invalid
from runs.shapes.settings import Kind, Setting
from runs.shapes.yaml_reader import as_text

_LONG = ("command", "content", "old", "new", "query", "body")
_CONTROLS = {
    Kind.TEXT: "text",
    Kind.WHOLE_NUMBER: "number",
    Kind.FLAG: "checkbox",
    Kind.CHOICE: "select",
    Kind.LIST: "lines",
    Kind.MAPPING: "pairs",
}
_HOW_TO_TYPE = {Kind.LIST: "One per line.", Kind.MAPPING: "One NAME=value per line."}


@dataclass(frozen=True)
class Field:
    name: str
    kind: str  # text, area, number, checkbox, select, lines, pairs or json
    value: Any = None
    help: str = ""
    required: bool = False
    choices: Sequence[str] = ()
    placeholder: str = ""

    @property
    def text(self) -> str:
        if self.value is None:
            return ""
        if self.kind == "pairs":
            return "\n".join(f"{name}={value}" for name, value in self.value.items())
        return "\n".join(map(str, self.value)) if self.kind == "lines" else as_text(self.value)

    @property
    def rows(self) -> int:
        return min(max(self.text.count("\n") + 1, 2), 16)

    def read(self, form: Mapping[str, Any]) -> Any:
        """None: it was left out."""
        if self.kind == "checkbox":
            return f"field.{self.name}" in form
        # Browsers send every line ending as CRLF.
        typed = str(form.get(f"field.{self.name}", "")).replace("\r\n", "\n")
        if typed == self.text.replace("\r\n", "\n") and self.value is not None:
            return self.value
        if self.kind in ("text", "area", "select"):
            if self.text.count("\r\n") * 2 > self.text.count("\n"):
                typed = typed.replace("\n", "\r\n")
            return typed if typed or (self.required and self.value is not None) else None
        if self.kind == "lines":
            return [line.strip() for line in typed.splitlines() if line.strip()] or None
        if self.kind == "pairs":
            return _pairs(self.name, typed)
        try:
            return json.loads(typed) if typed.strip() else None
        except (ValueError, RecursionError):
            raise Invalid(
                self.name, "must be a number." if self.kind == "number" else "must be JSON."
            ) from None


def from_setting(setting: Setting, value: Any) -> Field:
    return Field(
        setting.name,
        _CONTROLS[setting.kind],
        value,
        help=f"{setting.help} {_HOW_TO_TYPE.get(setting.kind, '')}".strip(),
        required=setting.required,
        choices=setting.values,
        placeholder="No limit" if setting.nullable and setting.kind is Kind.WHOLE_NUMBER else "",
    )


def with_defaults(settings: Mapping[str, Setting]) -> list[Field]:
    """Make the fields of an empty form."""
    return [from_setting(setting, setting.default) for setting in settings.values()]


def from_schema(schema: Mapping[str, Any], values: Mapping[str, Any]) -> list[Field]:
    fields = []
    for name, whole in schema["properties"].items():
        options = [option for option in whole.get("anyOf", [whole]) if option.get("type") != "null"]
        shape = options[0] if len(options) == 1 else {}
        kind, default = _kind(name, shape, values.get(name)), whole.get("default")
        fields.append(
            Field(
                name,
                kind,
                values.get(name, default if kind in ("checkbox", "select") else None),
                whole.get("description", ""),
                name in schema.get("required", ()),
                shape.get("enum", ()),
                "" if default in (None, [], ()) else as_text(default),
            )
        )
    return fields


def read(fields: Sequence[Field], form: Mapping[str, Any]) -> dict[str, Any]:
    values = {field.name: field.read(form) for field in fields}
    unticked = {f.name for f in fields if f.kind == "checkbox" and f.placeholder == "false"}
    return {k: v for k, v in values.items() if v is not None and (v or k not in unticked)}


def _pairs(field: str, typed: str) -> dict[str, str]:
    lines = [line.strip().partition("=") for line in typed.splitlines() if line.strip()]
    for number, (_, equals, _) in enumerate(lines, 1):
        if not equals:
            raise Invalid(field, f"line {number} must have the form NAME=value.")
    return {name.strip(): value.strip() for name, _, value in lines}


def _kind(name: str, shape: Mapping[str, Any], value: Any) -> str:
    match shape.get("type"):
        case "string" if "enum" in shape:
            return "select"
        case "string":
            return "area" if name in _LONG or "\n" in str(value) else "text"
        case "integer" | "number":
            return "number"
        case "boolean":
            return "checkbox"
        case "array" if shape.get("items", {}).get("type") == "string":
            return "lines"
        case _:
            return "json"
