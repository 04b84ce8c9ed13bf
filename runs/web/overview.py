"""The list of runs. Those that need a person come first."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from runs.models import FINAL, Approval, CardStatus, Run, RunStatus, Task, TaskStatus
from runs.services.access import Actor, visible
from runs.web.frame import actor_of
from tools.core.text import storable

_PAGE = 40
_NEEDY = Q(status__in=(RunStatus.WAITING, RunStatus.PAUSED))


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    context = listing(actor_of(request), request.GET.dict())
    return render(
        request, "runs/overview.html", context | {"statuses": ["active", *RunStatus.values]}
    )


def listing(actor: Actor, filters: Mapping[str, str]) -> dict[str, Any]:
    runs = _matching(actor, filters).order_by("-created_at")
    given = filters.get("page", "")
    number = max(int(given), 1) if given.isascii() and given.isdigit() and len(given) < 7 else 1
    needy = list(with_progress(runs.filter(_NEEDY))[:_PAGE])
    # A child run is listed only while it needs someone, unless it is searched for.
    others = runs if filters.get("q") else runs.filter(Q(parent=None) | _NEEDY)
    others = others.exclude(pk__in=[run.pk for run in needy])
    rest = list(with_progress(others)[(number - 1) * _PAGE : number * _PAGE + 1])
    return {
        "needy": needy[::-1] if number == 1 else [],
        "runs": rest[:_PAGE],
        "filtered": any(filters.get(name) for name in ("q", "status", "workspace")),
        "newer": number > 1 and _link(filters, number - 1),
        "older": len(rest) > _PAGE and _link(filters, number + 1),
    }


def with_progress(runs: QuerySet[Run]) -> QuerySet[Any]:
    tasks = Task.objects.filter(run=OuterRef("pk")).exclude(status=TaskStatus.SKIPPED).order_by()
    counted = tasks.values("run").annotate(
        all=Count("pk"), done=Count("pk", filter=Q(status=TaskStatus.COMPLETED))
    )
    card = Approval.objects.filter(run=OuterRef("pk"), status=CardStatus.PENDING)
    light = runs.select_related("workspace").defer("runbook", "recon", "goal", "result")
    return light.prefetch_related("promotions").annotate(
        task_count=Subquery(counted.values("all")),
        done_count=Subquery(counted.values("done")),
        card_tool=Subquery(card.values("tool")),
        card_risk=Subquery(card.values("risk")),
        card_kind=Subquery(card.values("kind")),
    )


def _matching(actor: Actor, filters: Mapping[str, str]) -> QuerySet[Run]:
    runs = visible(actor, Run)
    query, status, workspace = (
        storable(filters.get(name, "")) for name in ("q", "status", "workspace")
    )
    for word in query.split()[:10]:
        runs = runs.filter(
            Q(title__icontains=word) | Q(goal__icontains=word) | Q(started_by=word) | Q(pk=word)
        )
    if status:
        runs = runs.exclude(status__in=FINAL) if status == "active" else runs.filter(status=status)
    return runs.filter(workspace=workspace) if workspace else runs


def _link(filters: Mapping[str, str], number: int) -> str:
    kept = {name: filters[name] for name in ("q", "status", "workspace") if filters.get(name)}
    return "?" + urlencode({**kept, "page": str(number)})
