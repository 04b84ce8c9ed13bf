from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.models import Run
from tools.core.text import storable


class ReadOnly:
    """Even for superusers. Every change goes through a service, which records it."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counting a million rows would take longer than showing a hundred."""

    CAP = 10_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.CAP].count())


class ReadOnlyAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    run_path = "run"  # from its model to a run, if there is one
    paginator = CappedPaginator
    change_list_template = "admin/capped_list.html"
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def get_search_results(
        self, request: HttpRequest, rows: QuerySet[Any], term: str
    ) -> tuple[QuerySet[Any], bool]:
        """A run's id goes to an index. Django would look for it in every row's text."""
        term = storable(term).strip()
        if self.run_path and Run.objects.filter(pk=term).exists():
            return rows.filter(**{self.run_path: term}), False
        return super().get_search_results(request, rows, term)


class ReadOnlyInline(ReadOnly, admin.TabularInline):  # type: ignore[type-arg]
    show_change_link = True
