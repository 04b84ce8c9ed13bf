"""A card's own page, and deciding."""

from typing import Any

from django.contrib import messages
from django.db.models import prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.errors import Refusal
from runs.models import Approval, CardKind, Role
from runs.services.access import find
from runs.services.runs import deciding, drafts, reviewing
from runs.services.runs.review_cards import find_review
from runs.web.card_forms import DecisionForm, form_for
from runs.web.card_view import CardView
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage, FormPage
from runs.web.frame import actor_of
from runs.web.refusals import by_script
from runs.web.review_view import ReviewView
from runs.web.runs import shared_context
from runs.web.viewer import answers


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    card = find(actor, Approval, id)
    prefetch_related_objects([card], "decisions")
    context = _context(request, card)
    view = context["view"]
    review = ReviewView(view, actor) if card.kind == CardKind.REVIEW else None
    if review and request.GET.get("part") == "choices":
        return render(request, "cards/review/choices.html", context | _for_the_choices(review))
    if review and "newest" in request.GET and review.successor:
        return redirect("card", review.successor.pk)
    if answers.is_asked_for(request):
        return answers.answer(request, review.viewer if review else view.viewer)
    if view.shown == "draft":
        return render(request, "cards/unreviewed_page.html", context)
    return render(request, "cards/page.html", context)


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
        return _context(self.request, self.card)

    def submit(self, form: DecisionForm) -> Done:
        service = reviewing if self.card.kind == CardKind.REVIEW else deciding
        service.decide(actor=self.actor, approval_id=self.card.pk, **form.decision())
        return Done(reverse("inbox") if "in_inbox" in form.data else self.back, stay=True)

    def refuse(self, form: DecisionForm, refusal: Refusal) -> HttpResponse:
        if isinstance(refusal, deciding.BecameLast) and by_script(self.request):
            # Show the card as it stands. The page that sent the form may have lost its socket.
            messages.warning(self.request, refusal.message)
            answer = {"error": refusal.message, "location": reverse("card", args=[self.card.pk])}
            return JsonResponse(answer, status=refusal.status)
        return super().refuse(form, refusal)


class ReviewAgain(ButtonPage):
    title = "Check the folder again"

    def load(self) -> None:
        self.card = find_review(self.actor, self.kwargs["id"])
        self.back = reverse("card", args=[self.card.pk])

    def submit(self, form: PageForm) -> Done:
        drafts.ask_for_review(actor=self.actor, conversation_id=self.card.run.conversation_id)
        return Done(f"{self.back}?newest")


def _for_the_choices(review: ReviewView) -> dict[str, Any]:
    if not review.view.pending:
        raise Http404
    find_review(review.actor, review.card.pk)
    obstacle = deciding.why_not_approve(review.actor, review.card)
    return {"card": review.card, "review": review, "obstacle": obstacle}


def _context(request: HttpRequest, card: Approval) -> dict[str, Any]:
    context = {"view": CardView(card, request), "whole": True, "workspace": card.run.workspace}
    return context | shared_context(actor_of(request), card.run)
