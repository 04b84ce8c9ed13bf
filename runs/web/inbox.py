"""The inbox: the open cards that the reader can decide, oldest first."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import Approval, CardKind, CardStatus, Role
from runs.services.access import Actor, visible
from runs.services.runs import deciding
from runs.web.card_view import CardView
from runs.web.frame import actor_of
from tools.core.risk import Risk
from tools.core.text import storable

AT_ONCE = 30
_FILTERS = {"workspace": "run__workspace", "kind": "kind", "risk": "risk", "card": "pk"}


class Contents:
    """What one person's inbox holds, with the filters of its address."""

    def __init__(self, actor: Actor, filters: Mapping[str, str]) -> None:
        given = {name: storable(filters[name]) for name in _FILTERS if filters.get(name)}
        wanted = {_FILTERS[name]: value for name, value in given.items()}
        self.is_filtered = bool(wanted)
        # Also closed cards, and those that wait for someone else.
        self.matching = visible(actor, Approval, Role.OPERATOR).filter(**wanted)
        self.yours = deciding.cards_waiting_for(actor).filter(**wanted)

    @cached_property
    def count(self) -> int:
        return self.yours.count()

    @property
    def has_more(self) -> bool:
        return self.count > AT_ONCE

    @cached_property
    def for_others(self) -> int:
        return self.matching.filter(status=CardStatus.PENDING).count() - self.count


def views(cards: QuerySet[Approval], most: int | None = None) -> list[CardView]:
    whole = cards.select_related("run__workspace", "call__turn").prefetch_related("decisions")
    oldest_first = whole.defer("run__runbook", "run__recon").order_by("created_at")
    return [CardView(card) for card in oldest_first[:most]]


def card_context(actor: Actor) -> dict[str, Any]:
    return {"actor": actor, "may_act": True, "in_inbox": True}


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    contents = Contents(actor, request.GET.dict())
    context = {
        "inbox": contents,
        "views": views(contents.yours, AT_ONCE),
        "kinds": CardKind.values,
        "risks": list(Risk),
    }
    return render(request, "cards/inbox.html", context | card_context(actor))
