"""The limit on the size of a request, and finding a client's address behind a proxy."""

from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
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


def client_address(request: HttpRequest) -> str | None:
    """Return the client's address. With an https HELIX_URL, use the one that the proxy adds."""
    if settings.SECURE_PROXY_SSL_HEADER:
        with suppress(ValueError):
            return str(
                ip_address(request.headers.get("X-Forwarded-For", "").split(",")[-1].strip())
            )
    return request.META.get("REMOTE_ADDR")
