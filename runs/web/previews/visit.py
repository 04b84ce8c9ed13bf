"""One request to a preview's host: what it asks for, and whether it may."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import parse_cookie
from django.http.request import split_domain_port

from runs.data import storage
from runs.errors import Forbidden
from runs.live.consumer import identify
from runs.services.accounts import tokens
from runs.services.runs import previews
from runs.services.runs.previews import Preview
from runs.web.previews import tickets

Message = Mapping[str, Any]
_ONLY_READ = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Visit:
    preview: Preview
    scope: Mapping[str, Any]
    receive: Callable[[], Awaitable[Message]]
    send: Callable[[Message], Awaitable[None]]

    @cached_property
    def headers(self) -> list[tuple[str, str]]:
        return [(name.decode(), value.decode("latin-1")) for name, value in self.scope["headers"]]

    def header(self, wanted: str) -> str:
        separator = "; " if wanted == "cookie" else ", "
        return separator.join(value for name, value in self.headers if name == wanted)

    @property
    def is_a_socket(self) -> bool:
        return bool(self.scope["type"] == "websocket")

    @property
    def method(self) -> str:
        return str(self.scope.get("method", "GET"))

    @property
    def target(self) -> str:
        """The path and the query, as they were sent."""
        path, query = self.scope["raw_path"].decode(), self.scope["query_string"].decode()
        return f"{path}?{query}" if query else str(path)

    @cached_property
    def helix_origin(self) -> str:
        """Without HELIX_URL, Helix is on the port of this request, which a tunnel may change."""
        if settings.HELIX_URL:
            return str(settings.HELIX_URL)
        name = split_domain_port(urlsplit(storage.address()).netloc)[0]
        port = split_domain_port(self.header("host"))[1]
        return f"http://{name}:{port}" if port and int(port) < 65536 else f"http://{name}"

    @cached_property
    def origin(self) -> str:
        return self.preview.origin(urlsplit(self.helix_origin).netloc)

    @property
    def inner_host(self) -> str:
        """The server is asked by this name, which dev servers allow by default."""
        return f"localhost:{self.preview.port}"

    @property
    def has_a_token(self) -> bool:
        """Any other Authorization header is the server's own business."""
        return self.header("authorization").lower().startswith(f"bearer {tokens.PREFIX}")

    @property
    def opens_a_page(self) -> bool:
        """Whether it may be a browser's own navigation. Over plain HTTP, a browser does not say."""
        is_a_read = self.method in ("GET", "HEAD") and not self.is_a_socket
        return is_a_read and self.header("sec-fetch-dest") in ("document", "")

    def require_own_page(self) -> None:
        """Refuse what another page asks for. Previews may be one site, and get the cookie sent."""
        site, origin = self.header("sec-fetch-site"), self.header("origin")
        is_foreign = site in ("same-site", "cross-site") and not self.opens_a_page
        if is_foreign or (origin not in ("", self.origin) and site != "same-origin"):
            raise Forbidden("A preview answers only its own pages.")
        if self.header("service-worker"):  # it would see the tickets of later visits
            raise Forbidden("A preview cannot install a service worker.")

    def require_member(self) -> None:
        """This uses the database."""
        cookie = parse_cookie(self.header("cookie")).get(tickets.cookie_name(), "")
        actor = identify(
            authorization=self.header("authorization") if self.has_a_token else "",
            session_key=tickets.session_in(self.preview, cookie),
        )
        previews.admit(actor=actor, preview=self.preview, to_change=self.method not in _ONLY_READ)
