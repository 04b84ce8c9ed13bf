"""The page on which an admin sets the language models."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.errors import Invalid, Refusal
from runs.models import SavedModel
from runs.planners.model.settings import ModelChoice, from_environment
from runs.services.access import require_admin
from runs.services.system import language_models
from runs.web.frame import actor_of, typed
from runs.web.refusals import FORM_METHODS, confirm, go_to


@FORM_METHODS
def page(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    require_admin(actor, "set the models")
    if request.method != "POST":
        context = {"saved_models": SavedModel.objects.all(), "environment": from_environment()}
        return render(request, "models.html", context)
    if "remove" in request.POST:
        language_models.remove(actor=actor, model_id=typed(request, "remove"))
        return go_to(request, request.path)
    given: dict[str, Any] = {
        name: typed(request, name) for name in ("name", "role", "base_url", "api_key")
    }
    given |= {name: _number(request, name) for name in ("context", "input_price", "output_price")}
    saved = language_models.save(actor=actor, dry_run="test" in request.POST, **given)
    if "test" not in request.POST:
        return go_to(request, request.path)
    if problem := language_models.try_out(ModelChoice.of(saved)):
        raise Refusal(problem)
    return confirm(request, f"{saved.name} answers.")


def _number(request: HttpRequest, name: str) -> float | None:
    try:
        return float(text) if (text := typed(request, name).strip()) else None
    except ValueError:
        raise Invalid(name, "must be a number.") from None
