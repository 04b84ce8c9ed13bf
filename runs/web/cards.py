"""A card's own page, and deciding."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.models import Approval, CardKind, Choice
from runs.services import deciding
from runs.services.access import find
from runs.web import fields
from runs.web.card_view import CardView
from runs.web.frame import actor_of, typed
from runs.web.refusals import stay_on
from runs.web.runs import shared_context


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    card = find(actor, Approval, id)
    context = {"view": CardView(card), "whole": True, "workspace": card.run.workspace}
    return render(request, "cards/page.html", shared_context(actor, card.run) | context)


@require_POST
def decide(request: HttpRequest, id: str) -> HttpResponse:
    actor, form = actor_of(request), request.POST
    view = CardView(find(actor, Approval, id))
    choice = form.get("choice", "")
    extending = choice == Choice.EXTEND and view.card.kind == CardKind.BUDGET
    card = deciding.decide(
        actor=actor,
        approval_id=id,
        choice=choice,
        digest=form.get("digest", ""),
        comment=typed(request, "comment"),
        args=fields.read(view.edit_fields, form) if choice == Choice.EDIT else None,
        budget=fields.read(view.budget_fields, form) if extending else None,
    )
    return stay_on(request, reverse("inbox") if "in_inbox" in form else card.get_absolute_url())
