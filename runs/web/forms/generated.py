"""Form fields that are made from a declaration: a setting, a budget, or a tool's JSON schema."""

from collections.abc import Mapping
from typing import Any

from django import forms

from runs.models import Autonomy
from runs.shapes.budget import Budget
from runs.shapes.settings import Kind, Setting, fields_of
from runs.shapes.yaml_reader import as_text
from runs.web.forms.fields import (
    ExactTextField,
    JsonField,
    LinesField,
    NumberField,
    PairsField,
    TextArea,
    code_input,
)

_HOW_TO_TYPE = {Kind.LIST: "One per line.", Kind.MAPPING: "One NAME=value per line."}
_LONG_ARGUMENTS = ("command", "content", "old", "new", "query", "body")
BUDGET = fields_of(Budget)


def from_setting(setting: Setting) -> forms.Field:
    options: dict[str, Any] = {
        "label": setting.label,
        "help_text": f"{setting.help} {_HOW_TO_TYPE.get(setting.kind, '')}".strip(),
        "initial": setting.default,
        "required": setting.required,
    }
    match setting.kind:
        case Kind.TEXT:
            return forms.CharField(**options)
        case Kind.WHOLE_NUMBER:
            least, most = setting.between or (None, None)
            widget = forms.NumberInput({"placeholder": "No limit"} if setting.nullable else {})
            options["required"] = not setting.nullable
            return forms.IntegerField(min_value=least, max_value=most, widget=widget, **options)
        case Kind.NUMBER:
            return NumberField(**options)
        case Kind.FLAG:
            return forms.BooleanField(**options)
        case Kind.CHOICE:
            options["required"] = True
            return forms.ChoiceField(choices=choices_of(setting.values), **options)
        case Kind.LIST:
            return LinesField(**options)
        case Kind.MAPPING:
            return PairsField(**options)
    raise TypeError(f"The setting {setting.name} needs a field that is written for it.")


def from_settings(settings: Mapping[str, Setting]) -> dict[str, forms.Field]:
    return {name: from_setting(setting) for name, setting in settings.items()}


def choices_of(values: Any) -> list[tuple[str, str]]:
    """Show each value as the word that it is."""
    return [(str(value), str(value).replace("_", " ")) for value in values]


def budget_field(key: str, placeholder: str = "", **options: Any) -> forms.Field:
    kind = forms.IntegerField if BUDGET[key].kind is Kind.WHOLE_NUMBER else NumberField
    widget = forms.NumberInput({"placeholder": placeholder})
    options = {"label": BUDGET[key].label, "required": False, "widget": widget, **options}
    return kind(min_value=0, max_value=10**12, **options)


def from_schema(schema: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, forms.Field]:
    """Make a field for each argument of a tool, filled in with a call's values."""
    return {
        name: _argument_field(name, described, values.get(name))
        for name, described in schema.get("properties", {}).items()
    }


def arguments_from(
    schema: Mapping[str, Any], before: Mapping[str, Any], entered: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a call's arguments. An optional one that is empty or at its default is left out."""
    arguments = {}
    for name, described in schema.get("properties", {}).items():
        value = entered[name]
        if name in before and value == before[name]:
            arguments[name] = before[name]
        elif name in schema.get("required", ()):
            if value is not None:
                arguments[name] = value
        elif value not in (None, "", []) and value != _default_of(described):
            arguments[name] = value
    return arguments


def _argument_field(name: str, described: Any, value: Any) -> forms.Field:
    shape, default = _shape_of(described), _default_of(described)
    placeholder = "" if default in (None, [], ()) else as_text(default)
    options: dict[str, Any] = {
        "label": name.replace("_", " ").capitalize(),
        "help_text": described.get("description", "") if isinstance(described, dict) else "",
        "initial": value,
        "required": False,  # the tool checks its own arguments
    }
    with_default = options | {"initial": default if value is None else value}
    match shape.get("type"):
        case "string" if "enum" in shape:
            choices = [("", "Choose…"), *((each, each) for each in shape["enum"])]
            return forms.ChoiceField(choices=choices, **with_default)
        case "string":
            is_long = name in _LONG_ARGUMENTS or not str(value).isprintable()
            widget = TextArea(placeholder, code=True) if is_long else code_input(placeholder)
            return ExactTextField(widget=widget, **options)
        case "integer":
            return forms.IntegerField(
                widget=forms.NumberInput({"placeholder": placeholder}), **options
            )
        case "number":
            return NumberField(widget=forms.NumberInput({"placeholder": placeholder}), **options)
        case "boolean":
            return forms.BooleanField(**with_default)
        case "array" if _is_list_of_lines(shape, value):
            return LinesField(**options)
    return JsonField(**options)


def _shape_of(described: Any) -> Mapping[str, Any]:
    """Return the one type that an argument has besides null, or {} if it has several."""
    if not isinstance(described, dict):
        return {}
    shapes = [each for each in described.get("anyOf", [described]) if isinstance(each, dict)]
    shapes = [each for each in shapes if each.get("type") != "null"]
    return shapes[0] if len(shapes) == 1 else {}


def _default_of(described: Any) -> Any:
    return described.get("default") if isinstance(described, dict) else None


def _is_list_of_lines(shape: Mapping[str, Any], value: Any) -> bool:
    if _shape_of(shape.get("items")).get("type") != "string":
        return False
    return all(item and item == item.strip() and item.isprintable() for item in value or ())


def level_field(levels: Mapping[Autonomy, str], label: str = "Autonomy") -> forms.ChoiceField:
    """Offer the levels that are allowed, each with its sentence."""
    choices = [(level.value, f"{level}: {sentence}") for level, sentence in levels.items()]
    initial = Autonomy.SEMI if Autonomy.SEMI in levels else Autonomy.ADVISORY
    return forms.ChoiceField(label=label, choices=choices, initial=initial.value)
