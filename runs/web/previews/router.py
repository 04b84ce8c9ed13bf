"""The ASGI layer that takes every request for a preview's host, so that Django gets none."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import urlencode

from runs.errors import DATABASE_TROUBLE, Away, Forbidden, NotFound, Refusal
from runs.live import hub
from runs.live.consumer import SIGNED_OUT, on_database_thread
from runs.services.runs import previews
from runs.services.runs.previews import Preview, Unavailable
from runs.web.previews import headers, requests, sockets, tickets
from runs.web.previews.visit import Message, Visit

_RECHECK_SECONDS = 5  # a login or a token can end without a wake-up


class PreviewRouter:
    def __init__(self, helix: Any) -> None:
        self.helix = helix

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        host = dict(scope["headers"]).get(b"host", b"").decode("latin-1")
        if preview := Preview.at(host):
            await _serve(Visit(preview, scope, receive, send))
        else:
            await self.helix(scope, receive, send)


async def _serve(visit: Visit) -> None:
    has_begun = False

    async def send(message: Message) -> None:
        nonlocal has_begun
        has_begun = True
        await visit.send(message)

    try:
        await _answer(replace(visit, send=send))
    except (Refusal, *DATABASE_TROUBLE) as error:
        if visit.is_a_socket:
            await visit.send({"type": "websocket.close", "code": SIGNED_OUT})
        elif not has_begun:
            await _refuse(visit, error if isinstance(error, Refusal) else Away())


async def _answer(visit: Visit) -> None:
    visit.require_own_page()
    if visit.scope["path"] == tickets.ENTRANCE:
        await _enter(visit)
        return
    try:
        await on_database_thread(visit.require_member)
    except (Forbidden, NotFound):
        if visit.has_a_token or not visit.opens_a_page:
            raise
        opening = reverse("open-preview", args=[visit.preview.name])
        await _redirect(visit, f"{visit.helix_origin}{opening}?{urlencode({'path': visit.target})}")
        return
    process = await on_database_thread(lambda: previews.server_of(visit.preview))
    forward = sockets.forward if visit.is_a_socket else requests.forward
    with await asyncio.to_thread(previews.connect, process, visit.preview.port) as connection:
        await requests.first_of(forward(visit, connection), _while_a_member(visit))


async def _while_a_member(visit: Visit) -> None:
    """Raise a refusal as soon as the visitor has lost access."""
    with hub.watching(visit.preview.name) as access_changed:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    await access_changed.wait()
            access_changed.clear()
            await on_database_thread(visit.require_member)


async def _enter(visit: Visit) -> None:
    query = dict(parse_qsl(visit.scope["query_string"].decode()))
    cookie = tickets.exchange(visit.preview, query.get("ticket", ""))
    if not (cookie and visit.opens_a_page):
        raise Forbidden("This link has expired.")
    path = iri_to_uri(query.get("path", "").removeprefix("/"))
    await _redirect(visit, f"{visit.origin}/{path}", ("set-cookie", cookie))


async def _redirect(visit: Visit, location: str, *more: tuple[str, str]) -> None:
    await _respond(visit, 302, [("location", location), *more])


async def _refuse(visit: Visit, refusal: Refusal) -> None:
    """The page takes its styles from Helix's own host, and has no script."""
    context = {
        "is_unavailable": isinstance(refusal, Unavailable),
        "message": refusal.message,
        "helix": visit.helix_origin,
        "again": "/" if visit.scope["path"] == tickets.ENTRANCE else "",
    }
    policy = f"default-src 'none'; style-src {visit.helix_origin}; frame-ancestors 'none'"
    own = [("content-type", "text/html; charset=utf-8"), ("content-security-policy", policy)]
    await _respond(visit, refusal.status, own, render_to_string("previews/refused.html", context))


async def _respond(visit: Visit, status: int, own: headers.Headers, text: str = "") -> None:
    sent = headers.encoded([*own, ("cache-control", "no-store")])
    await visit.send({"type": "http.response.start", "status": status, "headers": sent})
    await visit.send({"type": "http.response.body", "body": text.encode()})
