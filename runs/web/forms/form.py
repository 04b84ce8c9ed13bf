"""The base of every form. `templates/forms/` draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from runs.audit.chain import sha256
from runs.errors import Invalid, Refusal
from tools.core.text import shorten, storable

_NO_LONGER_OFFERED = (
    "What you had chosen is no longer offered. Check this, and send the form again."
)


@dataclass(frozen=True)
class Section:
    """Some fields under a heading. The fields of one row stand side by side."""

    rows: Sequence[Sequence[str]]
    title: str = ""
    hint: str = ""
    folded: bool = False


@dataclass(frozen=True)
class BoundSection:
    section: Section
    rows: list[list[forms.BoundField]]

    @property
    def is_open(self) -> bool:
        """A folded section opens if it has an error or something that was entered."""
        fields = [field for row in self.rows for field in row]
        return any(field.errors or _has_own_value(field) for field in fields)


class PageForm(forms.Form):
    submit_label = "Save"
    # Further buttons, by name. They only show something, through the page's `preview`.
    preview_buttons: ClassVar[Mapping[str, str]] = {}
    # Without a layout, each field has a row of its own.
    layout: Sequence[Section] = ()
    # Where an error belongs that a service reports under another name than the field's.
    error_fields: ClassVar[Mapping[str, str]] = {}

    def __init__(self, data: QueryDict | None = None, *, action: str = "", **options: Any) -> None:
        """`action` is the address to post to, if that is not the page's own."""
        # A page can have several forms with the same fields, and their ids must differ.
        options.setdefault("auto_id", f"form-{sha256(type(self).__name__ + action)[:6]}-%s")
        super().__init__(data, label_suffix="", **options)
        self.action = action
        self.version = ""  # of the record, when the person began to edit it
        self.newer_version = ""  # if the record has changed since
        self.shown = ""  # a digest of the page's `subject`

    def full_clean(self) -> None:
        super().full_clean()
        entered = getattr(self, "cleaned_data", {})
        for name in self.fields.keys() & self.initial.keys() & entered.keys():
            if _is_untouched(self[name], entered[name]):
                entered[name] = self.initial[name]

    def report(self, refusal: Refusal) -> None:
        """Show a service's refusal beside the field that it is about, or else above the form."""
        name = self.field_at_fault(refusal) if isinstance(refusal, Invalid) else None
        if isinstance(refusal, Invalid) and name in self.fields:
            self.add_error(name, storable(refusal.cause))
        else:
            text = refusal.cause if isinstance(refusal, Invalid) else refusal.message
            self.add_error(None, storable(text))

    def field_at_fault(self, refusal: Invalid) -> str:
        return self.error_fields.get(refusal.field, refusal.field)

    def offer(self, name: str, choices: Any) -> None:
        """Set the choices of a field whose choices depend on the person or the workspace."""
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices
        field.error_messages["invalid_choice"] = _NO_LONGER_OFFERED

    def make_read_only(self) -> None:
        for field in self.fields.values():
            field.disabled = True

    @property
    def takes_files(self) -> bool:
        return "attachments" in self.fields

    @property
    def sections(self) -> list[BoundSection]:
        layout = self.layout or [Section([[field.name] for field in self.visible_fields()])]
        bound = []
        for section in layout:
            rows = [[self[name] for name in row if name in self.fields] for row in section.rows]
            if any(rows):
                bound.append(BoundSection(section, [row for row in rows if row]))
        return bound

    @property
    def general_errors(self) -> list[str]:
        errors = [str(error) for error in self.non_field_errors()]
        for field in self.hidden_fields():
            errors += [f"{field.label}: {error}" for error in field.errors]
        return errors

    @property
    def stored_instead(self) -> list[tuple[str, str]]:
        """After a conflict: each field whose input differs from what is stored, with the latter."""
        differing = [self[name] for name in self.changed_data]
        return [
            (str(field.label), _describe(field))
            for field in differing
            if getattr(field.field.widget, "input_type", "") != "password"
        ]


def _is_untouched(field: forms.BoundField, entered: Any) -> bool:
    """It is no edit that ticks lose their order, or that a box of one line drops line breaks."""
    stored = field.initial
    if isinstance(field.field, forms.MultipleChoiceField):
        return set(entered) == set(stored)
    if field.widget_type == "text" and isinstance(stored, str):
        return bool(entered == stored.replace("\r", "").replace("\n", "").strip())
    return False


def _has_own_value(field: forms.BoundField) -> bool:
    value = field.value()
    return bool(value) and str(value) != str(field.field.initial)


def _describe(field: forms.BoundField) -> str:
    stored = field.initial
    if isinstance(field.field, forms.BooleanField):
        return "yes" if stored else "no"
    if isinstance(field.field, forms.MultipleChoiceField):
        return ", ".join(stored or ())
    if isinstance(field.field, forms.ChoiceField):
        return str(dict(field.field.widget.choices).get(stored, stored or ""))
    return "" if stored is None else shorten(str(field.field.prepare_value(stored)), 20_000)
