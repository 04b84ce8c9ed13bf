"""The lists of runs: the Runs page, where those that need a person come first, and recent ones."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from runs.models import (
    FINAL,
    SHORT_ENDINGS,
    Approval,
    CardStatus,
    Run,
    RunStatus,
    total_usages,
    with_progress,
)
from runs.services.access import Actor, visible
from runs.web import thread
from runs.web.frame import actor_of
from tools.core.text import storable

_PAGE = 40
_RECENT = 10
_IN_SIDEBAR = 6
_FILTERS = ("q", "status", "workspace", "trigger")
_NEEDS_A_PERSON = Q(status__in=(RunStatus.WAITING, RunStatus.PAUSED))


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    context = listing(actor_of(request), request.GET.dict())
    return render(
        request,
        "runs/overview.html",
        context | {"statuses": ["active", *RunStatus.values, *SHORT_ENDINGS]},
    )


def listing(actor: Actor, filters: Mapping[str, str]) -> dict[str, Any]:
    """Return the context of `runs/listing.html`.

    The runs that need a person are listed oldest first, and the others newest first.
    """
    runs = _matching(actor, filters)
    number = _page_number(filters.get("page", ""))
    start, end = (number - 1) * _PAGE, number * _PAGE
    waiting = runs.filter(_NEEDS_A_PERSON).order_by("created_at")
    waiting_count = waiting.count()
    others = runs.exclude(_NEEDS_A_PERSON).order_by("-created_at")
    if not filters.get("q"):  # a child run is listed only while it needs someone, or in a search
        others = others.filter(parent=None)
    other_rows = as_rows(others, start, end + 1)
    has_more = len(other_rows) > _PAGE or waiting_count > end
    return {
        "waiting": as_rows(waiting, start, end),
        "waiting_count": waiting_count,
        "waiting_on_later_pages": max(waiting_count - end, 0),
        "runs": other_rows[:_PAGE],
        "filtered": any(filters.get(name) for name in _FILTERS if name != "workspace"),
        "only_workspace": filters.get("workspace", ""),
        "previous_page": _link(filters, number - 1) if number > 1 else "",
        "next_page": _link(filters, number + 1) if has_more else "",
    }


def recent_runs(actor: Actor, workspace_id: str = "") -> dict[str, Any]:
    """Return the context of `runs/recent.html`, for one workspace or for all of the actor's."""
    runs = _matching(actor, {"workspace": workspace_id})
    return {
        "recent_runs": as_rows(thread.latest_of_each(runs), 0, _RECENT),
        "recent_workspace": workspace_id,
    }


def recent_links(actor: Actor, workspace_id: str, open_id: str) -> dict[str, Any]:
    """Return the context of `runs/recent_links.html`: the conversations in the sidebar."""
    runs = thread.latest_of_each(visible(actor, Run).filter(workspace=workspace_id))
    light = runs.select_related("conversation").only("title", "parent", "conversation__title")
    return {"links": light[:_IN_SIDEBAR], "open_id": open_id}


def as_rows(runs: QuerySet[Run], start: int, end: int) -> list[Any]:
    """Load all that `runs/row.html` shows, in a constant number of queries."""
    card = Approval.objects.filter(run=OuterRef("pk"), status=CardStatus.PENDING)
    light = runs.select_related("workspace", "conversation").defer(
        "runbook", "recon", "goal", "result"
    )
    with_card = light.prefetch_related("promotions").annotate(
        card_tool=Subquery(card.values("tool")),
        card_risk=Subquery(card.values("risk")),
        card_kind=Subquery(card.values("kind")),
        stated_ending=F("result__ending"),
    )
    rows: list[Any] = list(with_progress(with_card)[start:end])
    usages = total_usages(rows)
    for row in rows:
        row.cost = usages[row.pk]["cost_usd"]
        row.result = {"ending": row.stated_ending or ""}  # a whole result can be large
    return rows


def _matching(actor: Actor, filters: Mapping[str, str]) -> QuerySet[Run]:
    given = {name: storable(filters.get(name, "")) for name in _FILTERS}
    exact = {name: given[name] for name in ("workspace", "trigger") if given[name]}
    runs = visible(actor, Run).filter(**exact)
    for word in given["q"].split()[:10]:
        runs = runs.filter(
            Q(title__icontains=word) | Q(goal__icontains=word) | Q(started_by=word) | Q(pk=word)
        )
    if given["status"] == "active":
        return runs.exclude(status__in=FINAL)
    if given["status"] in SHORT_ENDINGS:
        return runs.filter(result__ending=given["status"])
    return runs.filter(status=given["status"]) if given["status"] else runs


def _page_number(given: str) -> int:
    return max(int(given), 1) if given.isascii() and given.isdigit() and len(given) < 7 else 1


def _link(filters: Mapping[str, str], number: int) -> str:
    kept = {name: filters[name] for name in _FILTERS if filters.get(name)}
    return "?" + urlencode({**kept, "page": str(number)})
