"""The page for a request that was refused before any form could show the reason."""

import re
import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults

from runs.errors import DATABASE_TROUBLE, Away, Refusal, as_refusal
from tools.core.text import storable

# Fields that nobody typed, or that may hold a secret.
_NOT_SHOWN = re.compile(
    "token|submission|version|shown|digest|choice|needed|inbox|unsent|overwrite|_id$|^workspace$"
    "|password|key|secret|value|address|variables|headers|url|file|^attachments$"
)


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = as_refusal(error)
        return refuse(request, refusal, typed=typed_in(request)) if refusal else None


def server_error(request: HttpRequest) -> HttpResponse:
    """What fails before a view is reached, such as the reading of a login, comes only here."""
    if isinstance(sys.exception(), DATABASE_TROUBLE):
        return refuse(request, Away())
    return defaults.server_error(request)


def refuse(
    request: HttpRequest, refusal: Refusal, typed: dict[str, str] | None = None
) -> HttpResponse:
    message = storable(refusal.message)
    if by_script(request):
        return JsonResponse({"error": message}, status=refusal.status)
    if isinstance(refusal, Away):  # a page would need the database
        return HttpResponse(message, "text/plain", refusal.status)
    heading = "That was not done" if request.method == "POST" else "This page cannot be shown"
    context = {"heading": heading, "message": message, "typed": typed}
    return render(request, "refused.html", context, status=refusal.status)


def typed_in(request: HttpRequest) -> dict[str, str]:
    """Return the text of a form that can no longer be shown, so that it is not lost."""
    return {
        name.removeprefix("field."): str(text)
        for name, text in request.POST.items()
        if text and not _NOT_SHOWN.search(name)
    }


def by_script(request: HttpRequest) -> bool:
    """Whether a live page's script sent the form. It gets JSON, and any other request a page."""
    return request.headers.get("Accept") == "application/json"
