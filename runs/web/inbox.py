"""The inbox: every open card that one may answer, oldest first."""

from collections.abc import Mapping

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from runs.models import Approval, CardKind, CardStatus, Role
from runs.services.access import Actor, visible
from runs.web.card_view import CardView
from runs.web.frame import actor_of
from tools.core.risk import Risk
from tools.core.text import storable

AT_ONCE = 30
_FILTERS = {"workspace": "run__workspace", "kind": "kind", "risk": "risk", "card": "pk"}


def matching(actor: Actor, filters: Mapping[str, str]) -> QuerySet[Approval]:
    wanted = {
        column: storable(filters[name]) for name, column in _FILTERS.items() if filters.get(name)
    }
    return visible(actor, Approval, Role.OPERATOR).filter(**wanted).order_by("created_at")


def is_filtered(filters: Mapping[str, str]) -> bool:
    return any(filters.get(name) for name in _FILTERS)


def views(cards: QuerySet[Approval]) -> list[CardView]:
    whole = cards.select_related("run__workspace", "call__turn").prefetch_related("decisions")
    return [CardView(card) for card in whole.defer("run__runbook", "run__recon")[: 2 * AT_ONCE]]


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    since = timezone.now().timestamp()
    cards = matching(actor_of(request), request.GET.dict()).filter(status=CardStatus.PENDING)
    context = {
        "views": views(cards)[:AT_ONCE],
        "count": cards.count(),
        "at_once": AT_ONCE,
        "since": f"{since:f}",
        "kinds": CardKind.values,
        "risks": list(Risk),
        "filtered": is_filtered(request.GET.dict()),
        "actor": actor_of(request),
        "may_act": True,
        "in_inbox": True,
    }
    return render(request, "cards/inbox.html", context)
