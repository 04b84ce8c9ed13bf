"""A run's whole story on one page: who allowed what, and what they saw."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from runs.admin.summaries import summary
from runs.models import Event, Run
from runs.services.runs import changes
from tools.core.text import storable

_PAGE = 3000


def page(request: HttpRequest, id: str) -> HttpResponse:
    run = get_object_or_404(Run, pk=storable(id))
    at = request.GET.get("at", "")
    number = (int(at) - 1) // _PAGE + 1 if at.isdecimal() and len(at) < 10 else request.GET.get("p")
    shown = Paginator(range(1, run.seq + 1), _PAGE).get_page(number)
    span = {"seq__gte": shown.start_index(), "seq__lte": shown.end_index()}
    opened = run.approvals.filter(**span).select_related("call__turn").prefetch_related("decisions")
    cards = {card.seq: card for card in opened}
    rows: list[dict[str, Any]] = [
        {"event": event, "summary": summary(event), "card": cards.get(event.seq)}
        for event in run.events.filter(**span).order_by("seq")
    ]
    context = {
        "title": run.title,
        "run": run,
        "whereabouts": changes.where_they_are(run),
        "rows": rows,
        "shown": shown,
        "decided": _decisions(run),
        "children": run.children.only("title", "parent").order_by("created_at"),
    }
    return render(request, "admin/story.html", admin.site.each_context(request) | context)


def _decisions(run: Run) -> QuerySet[Event]:
    """Return the decisions on the cards of the run and of its child runs, oldest first."""
    family = [run.pk, *run.descendants().values_list("pk", flat=True)]
    return Event.objects.filter(run__in=family).exclude(choice=None).order_by("at", "seq")
