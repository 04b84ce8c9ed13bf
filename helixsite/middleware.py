"""The limit on a request's size, the session's cookie, and a client's address behind a proxy."""

from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.contrib.sessions import middleware as sessions
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_large_requests(get_response: Handler) -> Handler:
    """Answer 413 to a large request. Django's own check answers 400, and the API bypasses it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            # A chunked request declares no length, and the API would take it to have no body.
            request.META["CONTENT_LENGTH"] = str(len(request.body))
        except RequestDataTooBig:
            detail = "The request is too large. The limit is 2 MB."
            return JsonResponse({"detail": detail}, status=413)
        return get_response(request)

    return middleware


class SessionMiddleware(sessions.SessionMiddleware):
    """Never delete the session's cookie in answer to a request that only reads.

    Changing the password gives the browser a new cookie. A request that left with the old one, such
    as that of a live page, may be answered later. Django's answer would then delete the new cookie.
    """

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        if request.method in ("GET", "HEAD") and request.session.is_empty():
            response.cookies.pop(settings.SESSION_COOKIE_NAME, None)
        return response


def client_address(request: HttpRequest) -> str | None:
    """Return the client's address. With an https HELIX_URL, use the one that the proxy adds."""
    if settings.SECURE_PROXY_SSL_HEADER:
        with suppress(ValueError):
            return str(
                ip_address(request.headers.get("X-Forwarded-For", "").split(",")[-1].strip())
            )
    return request.META.get("REMOTE_ADDR")
