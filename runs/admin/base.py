"""Base classes that make the admin read-only, and keep it fast on large tables."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import JSONField, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst

from runs.models import Run
from tools.core.text import storable

_LONGEST_LIST = 1000


class ReadOnly:
    """Forbids changes, even by superusers. Changes go through services, which record them."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Stops counting at CAP, because counting a million rows takes longer than showing a page."""

    CAP = 10_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.CAP].count())


class ReadOnlyAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    run_path = "run"  # the lookup from the model to its run, or empty if it has none
    paginator = CappedPaginator
    change_list_template = "admin/capped_list.html"
    change_form_template = "admin/record.html"
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)  # Django's is "Select run to view"
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """Shorten the record's long lists, such as the paths of a change of thousands of files."""
        record = super().get_object(request, object_id, from_field)
        for field in self.opts.fields if record else ():
            if isinstance(field, JSONField):
                setattr(record, field.name, _abridged(getattr(record, field.name)))
        return record

    def get_search_results(
        self, request: HttpRequest, rows: QuerySet[Any], term: str
    ) -> tuple[QuerySet[Any], bool]:
        """Look up a run's id by index, where Django would search every row's text for it."""
        term = storable(term).strip()
        if self.run_path and Run.objects.filter(pk=term).exists():
            return rows.filter(**{self.run_path: term}), False
        return super().get_search_results(request, rows, term)


class ReadOnlyInline(ReadOnly, admin.TabularInline):  # type: ignore[type-arg]
    show_change_link = True


def _abridged(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _abridged(item) for key, item in value.items()}
    is_long = isinstance(value, list) and len(value) > _LONGEST_LIST
    if is_long and all(isinstance(item, str) for item in value):
        return [*value[:_LONGEST_LIST], f"… and {len(value) - _LONGEST_LIST:,} more"]
    return value
