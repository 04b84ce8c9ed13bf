"""A card's own page, and deciding."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.errors import Refusal
from runs.models import Approval, CardKind, Choice
from runs.services.access import find
from runs.services.runs import deciding
from runs.web import fields, whole_diff
from runs.web.card_view import CardView
from runs.web.frame import actor_of, typed
from runs.web.refusals import by_script, stay_on
from runs.web.runs import shared_context


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    if whole_diff.is_asked_for(request):
        card = find(actor_of(request), Approval, id)
        return whole_diff.page(request, card.run, CardView(card).preview)
    return _render_card(request, id)


@require_POST
def decide(request: HttpRequest, id: str) -> HttpResponse:
    actor, form = actor_of(request), request.POST
    view = CardView(find(actor, Approval, id))
    choice = form.get("choice", "")
    extending = choice == Choice.EXTEND and view.card.kind == CardKind.BUDGET
    try:
        card = deciding.decide(
            actor=actor,
            approval_id=id,
            choice=choice,
            digest=form.get("digest", ""),
            comment=typed(request, "comment"),
            args=fields.read(view.edit_fields, form) if choice == Choice.EDIT else None,
            budget=fields.read(view.budget_fields, form) if extending else None,
            needed_as_shown=_needed_as_shown(request, view.card),
        )
    except deciding.BecameLast as refusal:
        return _ask_to_confirm(request, id, refusal)
    return stay_on(request, reverse("inbox") if "in_inbox" in form else card.get_absolute_url())


def _needed_as_shown(request: HttpRequest, card: Approval) -> int:
    """A form that does not say so is not taken to have offered the last approval."""
    return 1 if request.POST.get("approvals_needed") == "1" else card.demands.approvers


def _ask_to_confirm(request: HttpRequest, id: str, refusal: Refusal) -> HttpResponse:
    """Show the card as it stands. The page that sent the form may have lost its socket."""
    messages.warning(request, refusal.message)
    if by_script(request):
        answer = {"error": refusal.message, "location": reverse("card", args=[id])}
        return JsonResponse(answer, status=refusal.status)
    return _render_card(request, id, status=refusal.status)


def _render_card(request: HttpRequest, id: str, status: int = 200) -> HttpResponse:
    actor = actor_of(request)
    card = find(actor, Approval, id)
    context = {"view": CardView(card), "whole": True, "workspace": card.run.workspace}
    context |= shared_context(actor, card.run)
    return render(request, "cards/page.html", context, status=status)
