"""The kinds of field that Helix's forms have, beyond Django's own."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from runs.data import vault
from runs.shapes import validation
from runs.shapes.yaml_reader import as_text

_CODE = {"class": "code", "spellcheck": "false", "autocapitalize": "off"}


def code_input(placeholder: str = "", **attributes: str) -> forms.TextInput:
    return forms.TextInput({**_CODE, "placeholder": placeholder, **attributes})


class TextArea(forms.Textarea):
    """It is as tall as its text, within bounds."""

    def __init__(self, placeholder: str = "", *, rows: int = 2, code: bool = False) -> None:
        super().__init__({**(_CODE if code else {}), "placeholder": placeholder, "rows": rows})
        del self.attrs["cols"]

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        rows = max(min(str(value or "").count("\n") + 1, 16), self.attrs["rows"])
        return super().get_context(name, value, {"rows": rows, **(attrs or {})})


class SecretArea(TextArea):
    """For text that may hold secrets. The browser does not fill it in again after Back."""

    def __init__(self) -> None:
        super().__init__(code=True)
        self.attrs["autocomplete"] = "off"


class TextField(forms.CharField):
    """A text of several lines. Browsers send every line ending as CRLF, and this gives LF."""

    widget = TextArea

    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).replace("\r\n", "\n")


class ExactTextField(TextField):
    """A text whose white space matters, such as a file's. It keeps the line endings that it had."""

    def __init__(self, **options: Any) -> None:
        super().__init__(strip=False, **options)

    def to_python(self, value: Any) -> str:
        typed, before = super().to_python(value), self.initial or ""
        if typed == before.replace("\r\n", "\n").replace("\r", "\n"):
            return before
        if before.count("\r\n") * 2 > before.count("\n"):
            return typed.replace("\n", "\r\n")
        return typed


class _StructuredField(forms.Field):
    """A value that is typed as text in a box."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, "widget": TextArea(code=True), **options})


class LinesField(_StructuredField):
    """A list, with one item on each line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list | tuple) else value

    def to_python(self, value: Any) -> list[str]:
        return _lines(value)


class PairsField(_StructuredField):
    """A mapping, with one NAME=value on each line. A value in double quotes is read as JSON."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        return "\n".join(f"{name}={_quote_if_needed(text)}" for name, text in value.items())

    def to_python(self, value: Any) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for number, line in enumerate((value or "").split("\n"), 1):
            if not line.strip():
                continue
            name, equals, text = (part.strip() for part in line.partition("="))
            if not equals:
                raise ValidationError(f"Line {number} must have the form NAME=value.")
            if name in pairs:
                raise ValidationError(f"Line {number} gives {name} a second time.")
            pairs[name] = _unquote(text)
        return pairs


class JsonField(_StructuredField):
    """Any JSON value. An empty box gives None."""

    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, _Typed):
            return value
        return json.dumps(value, ensure_ascii=False)

    def bound_data(self, data: Any, initial: Any) -> Any:
        return _Typed(data or "")

    def to_python(self, value: Any) -> Any:
        if not (value or "").strip():
            return None
        try:
            parsed = json.loads(value, parse_constant=_refuse_constant)
            validation.shallow(parsed)
        except ValueError as error:
            raise ValidationError(f"This is not valid JSON. {error}.") from None
        except RecursionError:
            raise ValidationError("This JSON is nested more than 50 levels deep.") from None
        return parsed


class _Typed(str):
    """What a person entered, as opposed to a JSON value that is a string."""


class NumberField(forms.FloatField):
    """A number that stays whole if it was typed so."""

    def prepare_value(self, value: Any) -> Any:
        return as_text(value) if isinstance(value, int | float) else value

    def to_python(self, value: Any) -> Any:
        number = super().to_python(value)
        return int(number) if number is not None and number.is_integer() else number


class ExpiryField(forms.IntegerField):
    """A number of days, which gives the moment at which they are over."""

    def __init__(self) -> None:
        widget = forms.NumberInput({"placeholder": "Never"})
        super().__init__(
            label="Expires in days", required=False, min_value=1, max_value=36500, widget=widget
        )

    def clean(self, value: Any) -> datetime | None:
        days = super().clean(value)
        return timezone.now() + timedelta(days=days) if days else None


class SecretInput(forms.PasswordInput):
    """It never shows its value. A form that comes back with an error carries it encrypted."""

    _PURPOSE = "secret input"

    def __init__(self, placeholder: str = "") -> None:
        super().__init__({"autocomplete": "off", "placeholder": placeholder})

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        return data.get(name) or vault.unseal(data.get(f"{name}.kept", ""), self._PURPOSE)

    def render(
        self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None
    ) -> SafeString:
        if not value:
            return super().render(name, value, attrs, renderer)
        kept = {**(attrs or {}), "required": False, "placeholder": "Kept as you entered it"}
        return format_html(
            '{}<input type="hidden" name="{}.kept" value="{}">',
            super().render(name, value, kept, renderer),
            name,
            vault.seal(value, self._PURPOSE),
        )


def _lines(text: str | None) -> list[str]:
    return [line.strip() for line in (text or "").split("\n") if line.strip()]


def _quote_if_needed(text: str) -> str:
    survives = text == text.strip() and text.isprintable() and _unquote(text) == text
    return text if survives else json.dumps(text, ensure_ascii=False)


def _unquote(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        return text


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
