"""Wake-ups between hosts, through Channels' Redis layer. They are dropped while Redis is down."""

import asyncio
import hashlib
import logging
import os
import threading
from collections.abc import Callable
from functools import cache

from channels_redis.pubsub import RedisPubSubChannelLayer
from django.conf import settings

logger = logging.getLogger(__name__)
# The layer logs a traceback every second during an outage. `Relay` reports the outage once.
logging.getLogger("channels_redis.pubsub").setLevel(logging.CRITICAL)

Deliver = Callable[[str, str], None]  # (audience, text)
_TIMEOUT_SECONDS = 2


class Relay:
    """A process's one link to Redis, on a thread of its own, so that no sender waits for it."""

    def __init__(self, deliver: Deliver) -> None:
        own = hashlib.sha256(f"hints {settings.SECRET_KEY}".encode()).hexdigest()[:12]
        host = {"address": settings.HELIX_REDIS_URL, "socket_keepalive": True}
        self.layer = RedisPubSubChannelLayer(hosts=[host], prefix=f"helix-{own}")
        self.deliver = deliver
        self.failing = False
        self.outbox: set[tuple[str, str]] = set()
        self.audiences: set[str] = set()
        self.has_outgoing = asyncio.Event()
        self.loop = asyncio.new_event_loop()
        threading.Thread(
            target=self.loop.run_until_complete, args=[self._send_all()], name="relay", daemon=True
        ).start()

    def publish(self, audience: str, text: str) -> None:
        self.loop.call_soon_threadsafe(self._post, (audience, text))

    def subscribe(self, audience: str) -> None:
        if audience not in self.audiences:
            self.audiences.add(audience)
            asyncio.run_coroutine_threadsafe(self._listen(audience), self.loop)

    def _post(self, wakeup: tuple[str, str]) -> None:
        self.outbox.add(wakeup)
        self.has_outgoing.set()

    async def _send_all(self) -> None:
        while await self.has_outgoing.wait():
            self.has_outgoing.clear()
            due, self.outbox = self.outbox, set()
            try:
                for audience in {audience for audience, _ in due}:
                    texts = [text for whose, text in due if whose == audience]
                    sending = self.layer.group_send(audience, {"texts": texts})
                    await asyncio.wait_for(sending, _TIMEOUT_SECONDS)
                self.failing = False
            except Exception as error:
                self._complain(error)

    async def _listen(self, audience: str) -> None:
        while True:  # once it has subscribed, the layer reconnects by itself
            try:
                await self.layer.group_add(audience, channel := await self.layer.new_channel())
                while True:
                    for text in (await self.layer.receive(channel))["texts"]:
                        self.deliver(audience, text)
            except Exception as error:
                self._complain(error)
                await asyncio.sleep(_TIMEOUT_SECONDS)

    def _complain(self, error: Exception) -> None:
        if not self.failing:
            logger.error("Redis does not answer, so updates will be slower: %r", error)
        self.failing = True


relay = cache(Relay)
os.register_at_fork(after_in_child=relay.cache_clear)
