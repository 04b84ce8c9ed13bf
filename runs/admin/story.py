"""A run's whole story on one page: who allowed what, and what they saw."""

import json
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from runs.data import storage
from runs.models import Event, Run
from tools.core.text import storable

_PAGE = 3000
# A summary omits these keys. They have their own column or link, or mean nothing to a reader.
_UNSAID = {"tool", "risk", "choice", "call", "approval", "decision", "turn", "message", "digest"}
_UNSAID |= {"preview", "choices", "change_set", "output_sha256", "runbook", "kind", "verdict"}


def summary(event: Event) -> str:
    said = {key: value for key, value in event.data.items() if value and key not in _UNSAID}
    return "; ".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in said.items()
    )


def page(request: HttpRequest, id: str) -> HttpResponse:
    run = get_object_or_404(Run, pk=storable(id))
    at = request.GET.get("at", "")
    number = (int(at) - 1) // _PAGE + 1 if at.isdecimal() and len(at) < 10 else request.GET.get("p")
    shown = Paginator(range(1, run.seq + 1), _PAGE).get_page(number)
    span = {"seq__gte": shown.start_index(), "seq__lte": shown.end_index()}
    cards = {card.seq: card for card in run.approvals.filter(**span).prefetch_related("decisions")}
    rows: list[dict[str, Any]] = [
        {"event": event, "summary": summary(event), "card": cards.get(event.seq)}
        for event in run.events.filter(**span).order_by("seq")
    ]
    for row in rows:
        row["preview"] = row["card"] and storage.preview(row["card"].preview)
    context = {
        "title": run.title,
        "run": run,
        "rows": rows,
        "shown": shown,
        "decided": run.events.exclude(choice=None).order_by("seq"),
        "children": run.children.only("title", "parent").order_by("created_at"),
    }
    return render(request, "admin/story.html", admin.site.each_context(request) | context)
