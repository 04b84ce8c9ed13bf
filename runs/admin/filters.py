"""Filters on events that stay quick at millions of rows."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from runs.audit.ledger import RUN_CREATED
from runs.models import Choice, Event, Workspace
from tools.core.risk import Risk
from tools.core.text import storable

_MOST_CHOICES = 200


class _Equals(admin.SimpleListFilter):
    parameter_name: str

    def has_output(self) -> bool:
        return True  # Django drops a filter that has no choices, even if the address names it

    def lookups(self, request: HttpRequest, model_admin: Any) -> Sequence[tuple[str, str]]:
        return [(value, value) for value in _distinct(self.parameter_name)]

    def queryset(self, request: HttpRequest, rows: QuerySet[Event]) -> QuerySet[Event]:
        value = self.value()
        return rows if value is None else rows.filter(**{self.parameter_name: storable(value)})


class ByPerson(_Equals):
    title, parameter_name = "person", "actor"


class ByTool(_Equals):
    title = parameter_name = "tool"


class ByWorkspace(_Equals):
    title = parameter_name = "workspace"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Sequence[tuple[str, str]]:
        return list(Workspace.objects.order_by("name").values_list("pk", "name")[:_MOST_CHOICES])


class ByRisk(_Equals):
    title = parameter_name = "risk"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Sequence[tuple[str, str]]:
        return [(risk.value, risk.value) for risk in Risk]


class ByDecision(_Equals):
    title, parameter_name = "decision", "choice"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Sequence[tuple[str, str]]:
        return [(choice, choice.replace("_", " ")) for choice in Choice.values]


class ByTrail(admin.SimpleListFilter):
    title, parameter_name = "kind of event", "trail"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Sequence[tuple[str, str]]:
        return [("settings", "changes to settings and access")]

    def queryset(self, request: HttpRequest, rows: QuerySet[Event]) -> QuerySet[Event]:
        return rows.filter(run=None).exclude(type=RUN_CREATED) if self.value() else rows


class ByDays(admin.ListFilter):
    title, template = "date", "admin/days_filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, Any], *rest: Any) -> None:
        super().__init__(request, params, *rest)
        self.days = {name: params.pop(name, [""])[-1] for name in self.expected_parameters()}
        self.others = [(k, v) for k, v in request.GET.items() if k not in (*self.days, "p")]

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["from", "to"]

    def choices(self, changelist: Any) -> Iterator[Any]:
        return iter(())

    def queryset(self, request: HttpRequest, rows: QuerySet[Event]) -> QuerySet[Event]:
        zone = timezone.get_current_timezone()
        for name, lookup, moment in (("from", "at__gte", time.min), ("to", "at__lte", time.max)):
            try:
                if day := self.days[name]:
                    rows = rows.filter(
                        **{lookup: datetime.combine(date.fromisoformat(day), moment, zone)}
                    )
            except ValueError as error:
                raise IncorrectLookupParameters(error) from None
        return rows


def _distinct(column: str) -> Iterator[str]:
    """Yield a column's values with one index lookup each. DISTINCT would read the whole index."""
    values, value = Event.objects.order_by(column).values_list(column, flat=True), ""
    for _ in range(_MOST_CHOICES):
        if not (value := values.filter(**{f"{column}__gt": value}).first() or ""):
            return
        yield value
