"""Marking a model's column as a setting, which is a value that people give through any door.

    retries = setting(models.PositiveIntegerField(default=3), between=(0, 10), help="Per task.")

That line and its migration are the whole declaration. The service checks the value, the API takes
and returns it, and a workspace's page of settings shows a field for it. The arguments of `setting`
are not a part of the column, so changing them needs no migration.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import models

from runs.shapes import validation
from runs.shapes.budget import parse_budget
from runs.shapes.settings import Kind, Setting

Column = TypeVar("Column", bound="models.Field[Any, Any]")
# It takes a field's name and a value, and returns the value to store or raises Invalid.
Cleaner = Callable[[str, Any], Any]


@dataclass(frozen=True, kw_only=True)
class ColumnSetting(Setting):
    column: "models.Field[Any, Any]"
    cleaner: Cleaner | None
    names_folders: bool
    section: str | None

    def clean(self, value: Any) -> Any:
        """Return the value to store. Raises Invalid."""
        if value is None and self.nullable:
            return None
        if self.cleaner and self.kind is Kind.LIST:
            return [self.cleaner(self.name, item) for item in value]
        if self.cleaner:
            return self.cleaner(self.name, value)
        if self.between:
            return validation.whole_number(self.name, value, *self.between)
        if self.kind is Kind.BUDGET:
            return parse_budget(self.name, value)
        if self.kind is Kind.CHOICE and (value or not self.column.blank):
            return validation.one_of(self.name, value, self.values)
        if self.kind is Kind.TEXT:
            limit = self.column.max_length or validation.LONGEST_TEXT
            return validation.text(self.name, value.strip(), limit=limit, required=self.required)
        return value


def setting(
    column: Column,
    kind: Kind | None = None,
    *,
    label: str = "",
    help: str = "",
    required: bool = False,
    allow_blank: bool = False,
    between: tuple[int, int] | None = None,
    clean: Cleaner | None = None,
    names_folders: bool = False,
    section: str | None = "general",
) -> Column:
    """Mark the column as a setting, and return it.

    Args:
        kind: What a JSON column holds. Other columns say it by their class.
        label: What a page calls it. By default, that is the column's name.
        help: Shown in the place of the column's `help_text`.
        between: The lowest and the highest value of a whole number.
        clean: Replaces the usual check for the kind. For a list, it checks each item.
        names_folders: The value names folders of this machine, which only an admin may do.
        section: Where the page of settings shows it. With None, it has no ordinary field there.
    """

    def describe() -> ColumnSetting:  # put off, since the column has no name yet
        return ColumnSetting(
            name=column.name,
            kind=kind or _kind_of(column),
            label=label or str(column.verbose_name).capitalize(),
            help=help or str(column.help_text),
            default=column.get_default(),
            required=required,
            nullable=column.null,
            allow_blank=allow_blank,
            choices=list(column.flatchoices),
            column=column,
            between=between,
            cleaner=clean,
            names_folders=names_folders,
            section=section,
        )

    column.describe_setting = describe  # type: ignore[attr-defined]
    return column


def settings_of(model: type[models.Model]) -> dict[str, ColumnSetting]:
    """Describe the model's settings, in the order of its columns."""
    return {
        column.name: column.describe_setting()
        for column in model._meta.fields
        if hasattr(column, "describe_setting")
    }


def _kind_of(column: "models.Field[Any, Any]") -> Kind:
    if column.choices:
        return Kind.CHOICE
    if isinstance(column, models.BooleanField):
        return Kind.FLAG
    if isinstance(column, models.IntegerField):
        return Kind.WHOLE_NUMBER
    if isinstance(column, models.CharField | models.TextField):
        return Kind.TEXT
    if isinstance(column, models.ForeignKey):
        return Kind.ID
    raise TypeError(f"Say which Kind the setting {column.name} is.")
