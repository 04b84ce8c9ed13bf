"""Limits on a request's size, the session's cookie, redirects to https, and a client's address."""

import os
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sessions import middleware as sessions
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.http.request import split_domain_port
from django.middleware import security
from django.urls import Resolver404, resolve

Handler = Callable[[HttpRequest], HttpResponse]

_TOO_MANY_BYTES = "The files are too large. The limit is 20 MB for each, and 64 MB together."


def refuse_large_requests(get_response: Handler) -> Handler:
    """Answer 413 to a large request. Django's own check answers 400, and the API bypasses it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            if _is_an_upload(request):
                if _measure(request) > settings.HELIX_LARGEST_UPLOAD:
                    return _refusal(_TOO_MANY_BYTES, 413)
                _ = request.POST  # all but the files must keep to the usual limit
            else:
                # A chunked request declares no length, and the API would take it to have no body.
                request.META["CONTENT_LENGTH"] = str(len(request.body))
        except RequestDataTooBig:
            return _refusal("The request is too large. The limit is 2 MB.", 413)
        except (MultiPartParserError, TooManyFilesSent) as error:
            return _refusal(f"The upload cannot be read. {error}", 400)
        return get_response(request)

    return middleware


def _is_an_upload(request: HttpRequest) -> bool:
    """Whether it brings files to a view that has `takes_files`."""
    if request.method != "POST" or request.content_type != "multipart/form-data":
        return False
    try:
        view = resolve(request.path_info).func
    except Resolver404:
        return False
    return getattr(getattr(view, "view_class", None), "takes_files", False)


def _measure(request: HttpRequest) -> int:
    """Return the length of the body without reading it. Under ASGI, it is in a file already."""
    if isinstance(request, ASGIRequest):
        body = request._stream
        request.META["CONTENT_LENGTH"] = str(body.seek(0, os.SEEK_END))
        body.seek(0)
    return int(request.META.get("CONTENT_LENGTH") or 0)


def _refusal(detail: str, status: int) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=status)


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


class SecurityMiddleware(security.SecurityMiddleware):
    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        """An internal host has no TLS. It serves the API, and sends people to HELIX_URL."""
        redirect = super().process_request(request)
        internal = {split_domain_port(host)[0] for host in settings.HELIX_INTERNAL_HOSTS}
        internal.discard(split_domain_port(urlsplit(settings.HELIX_URL).netloc)[0])
        if redirect is None or split_domain_port(request.get_host())[0] not in internal:
            return redirect
        if request.path.startswith("/api/"):
            return None
        return HttpResponsePermanentRedirect(settings.HELIX_URL + request.get_full_path())
