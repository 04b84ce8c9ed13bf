"""How pages answer: a form sent by the page's script gets JSON, any other gets a page."""

import re
import sys

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from django.views.decorators.http import require_http_methods

from runs.errors import DATABASE_TROUBLE, Away, Refusal, as_refusal
from tools.core.text import storable

FORM_METHODS = require_http_methods(["GET", "HEAD", "POST"])
_UNSAID = re.compile("token|digest|choice|password|key|secret|address|variables|headers|url")


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = as_refusal(error)
        return _refuse(request, refusal) if refusal else None


def server_error(request: HttpRequest) -> HttpResponse:
    """What fails before a view is reached, such as the reading of a login, comes only here."""
    if isinstance(sys.exception(), DATABASE_TROUBLE):
        return _refuse(request, Away())
    return defaults.server_error(request)


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return JsonResponse({"location": url}) if by_script(request) else redirect(url)


def stay_on(request: HttpRequest, url: str) -> HttpResponse:
    """The live page will show the result. A plain form goes back to `url` to see it."""
    return JsonResponse({}) if by_script(request) else redirect(url)


def confirm(request: HttpRequest, text: str) -> HttpResponse:
    """Say that it worked, and stay on the form."""
    if by_script(request):
        return JsonResponse({"notice": text})
    messages.success(request, text)
    return redirect(request.path)


def reveal(request: HttpRequest, heading: str, secret: str, back: str) -> HttpResponse:
    """Show a secret this once. It goes through no session, cookie or address."""
    response = render(
        request, "revealed.html", {"heading": heading, "secret": secret, "back": back}
    )
    add_never_cache_headers(response)
    return response


def _refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    message = storable(refusal.message)
    if by_script(request):
        return JsonResponse({"error": message}, status=refusal.status)
    if isinstance(refusal, Away):  # a page would need the database
        return HttpResponse(message, "text/plain", refusal.status)
    # Without the script, the form is gone from the screen. What was typed in it is not lost.
    typed = {name: text for name, text in request.POST.items() if text and not _UNSAID.search(name)}
    return render(
        request, "refused.html", {"message": message, "typed": typed}, status=refusal.status
    )


def by_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"
