"""A card's own page, and deciding."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.errors import Refusal
from runs.models import Approval, Role
from runs.services.access import Actor, find
from runs.services.runs import deciding
from runs.web import whole_diff
from runs.web.card_forms import DecisionForm, form_for
from runs.web.card_view import CardView
from runs.web.forms.outcome import Done
from runs.web.forms.page import FormPage
from runs.web.frame import actor_of
from runs.web.refusals import by_script
from runs.web.runs import shared_context


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    card = find(actor, Approval, id)
    if whole_diff.is_asked_for(request):
        return whole_diff.page(request, card.run, CardView(card).preview)
    return render(request, "cards/page.html", _context(actor, card))


class Decide(FormPage[DecisionForm]):
    """Its token is the card's id, so that one person's same decision counts as a repeat."""

    template = "cards/page.html"
    embedded = True

    def load(self) -> None:
        self.card = find(self.actor, Approval, self.kwargs["id"])
        self.back = self.card.get_absolute_url()

    def authorize(self) -> None:
        find(self.actor, Approval, self.card.pk, Role.OPERATOR)

    def make_form(self, data: QueryDict | None) -> DecisionForm:
        return form_for(self.card, data.get("choice", "") if data else "", data)

    def context(self) -> dict[str, Any]:
        return _context(self.actor, self.card)

    def submit(self, form: DecisionForm) -> Done:
        deciding.decide(actor=self.actor, approval_id=self.card.pk, **form.decision())
        return Done(reverse("inbox") if "in_inbox" in form.data else self.back, stay=True)

    def refuse(self, form: DecisionForm, refusal: Refusal) -> HttpResponse:
        if isinstance(refusal, deciding.BecameLast) and by_script(self.request):
            # Show the card as it stands. The page that sent the form may have lost its socket.
            messages.warning(self.request, refusal.message)
            answer = {"error": refusal.message, "location": reverse("card", args=[self.card.pk])}
            return JsonResponse(answer, status=refusal.status)
        return super().refuse(form, refusal)


def _context(actor: Actor, card: Approval) -> dict[str, Any]:
    context = {"view": CardView(card), "whole": True, "workspace": card.run.workspace}
    return context | shared_context(actor, card.run)
