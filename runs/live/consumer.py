"""The base class of the WebSockets: who may open one, and the loop that sends it new rows."""

import asyncio
import json
import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from asgiref.sync import sync_to_async
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.db import connection
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.utils import timezone

from runs.errors import DATABASE_TROUBLE, Forbidden, Invalid, Refusal
from runs.live import hub, zones
from runs.services.access import Actor
from runs.services.accounts import tokens

logger = logging.getLogger(__name__)

T = TypeVar("T")

SIGNED_OUT = 4403
_ADMITTED_SECONDS = 10


async def on_database_thread(read: Callable[[], T]) -> T:
    """Run `read` on the one database thread that all sockets share.

    The thread keeps its SQLite connection open, because opening one takes about as long as a query.
    A PostgreSQL connection goes back to the pool, which checks that it is still alive.
    """
    adapt = sync_to_async if connection.vendor == "sqlite" else database_sync_to_async
    found: T = await adapt(read)()
    return found


class Follower(AsyncWebsocketConsumer):
    """Subclasses say what to watch and what to send. Plain methods run on the database thread."""

    pause = 0.0  # seconds between two rounds of sending, so that updates are batched
    poll_seconds = 2.0  # in case a wake-up was lost
    access_changes = 0
    uses_readers_zone = True

    def admit(self, actor: Actor) -> str:
        """Return the topic to watch, or raise Refusal. Called again while the socket is open."""
        raise NotImplementedError

    def news(self) -> list[dict[str, Any]]:
        """Return the messages that are due. Called repeatedly until there are none."""
        raise NotImplementedError

    async def send_news(self) -> bool:
        """Send the messages that are due, and return whether there may be more."""
        messages = await on_database_thread(self.news)
        for message in messages:
            await self.send_message(message)
        return bool(messages)

    async def send_message(self, message: dict[str, Any]) -> None:
        await self.send(json.dumps(message))

    async def connect(self) -> None:
        self.query = dict(parse_qsl(self.scope["query_string"].decode("latin-1")))
        self.feeder: asyncio.Task[None] | None = None
        self.headers = {key.decode(): text.decode("latin-1") for key, text in self.scope["headers"]}
        if self.uses_readers_zone:
            # The zone belongs to this socket's context, which goes along to the database thread.
            timezone.activate(zones.zone_in(parse_cookie(self.headers.get("cookie", ""))))
        try:
            topic = await on_database_thread(self._admit)
            self.after = self._after()
        except Refusal:
            await self.close()
            return
        await self.accept()
        self.feeder = asyncio.create_task(self._feed(topic))

    async def disconnect(self, code: int) -> None:
        if self.feeder:
            self.feeder.cancel()

    async def _feed(self, topic: str) -> None:
        try:
            with hub.watching(topic) as changed:
                while True:
                    changed.clear()
                    await self._admit_again_if_due()
                    more = await self.send_news()
                    await asyncio.sleep(self.pause)
                    if not more:
                        with suppress(TimeoutError):
                            async with asyncio.timeout(self.poll_seconds):
                                await changed.wait()
        except Refusal:
            await self.close(SIGNED_OUT)
        except DATABASE_TROUBLE:
            await self.close(4503)  # its client resumes from its last seq
        except Exception:
            logger.exception("A socket failed; its client will resume from its last seq")
            await self.close(4500)

    async def _admit_again_if_due(self) -> None:
        """Check access again, since a role, token or login can end without a wake-up."""
        if hub.access_changes() != self.access_changes or time.monotonic() > self.admitted_until:
            self.access_changes = hub.access_changes()
            await on_database_thread(self._admit)

    def _admit(self) -> str:
        # The interval is random, so that a hundred sockets do not all check at once.
        self.admitted_until = time.monotonic() + random.uniform(0.5, 1) * _ADMITTED_SECONDS
        _check_origin(self.headers)
        cookies = parse_cookie(self.headers.get("cookie", ""))
        self.actor = identify(
            authorization=self.headers.get("authorization", ""),
            session_key=cookies.get(settings.SESSION_COOKIE_NAME, ""),
        )
        return self.admit(self.actor)

    def _after(self) -> int:
        given = self.query.get("after", "0")
        if not (given.isascii() and given.isdigit() and len(given) < 10):
            raise Invalid("after", "Give the `seq` of an event, which is a whole number.")
        return int(given)


def _check_origin(headers: dict[str, str]) -> None:
    """Require the exact origin, with its port: another page on localhost is another site."""
    host, origin = headers.get("host", ""), headers.get("origin")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise Forbidden("Unknown host.")
    if origin is None or origin in settings.CSRF_TRUSTED_ORIGINS:
        return
    with suppress(ValueError):
        if urlsplit(origin).netloc == host and not settings.SESSION_COOKIE_SECURE:
            return
    raise Forbidden("Foreign origin.")


def identify(*, authorization: str, session_key: str) -> Actor:
    """Say who is asking, for a request that does not pass Django's middleware."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "bearer":
        if actor := tokens.actor_for(secret.strip()):
            return actor
        raise Forbidden("Unknown token.")
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    if isinstance(user := auth.get_user(request), User):
        return Actor(user)
    raise Forbidden("Not signed in.")
