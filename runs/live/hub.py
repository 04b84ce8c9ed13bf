"""Waking the sockets of this process when a run has news.

A channel layer would drop messages when a reader stalls. Here a wake-up only sets a flag, and each
socket then reads the rows after the last one that it sent.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from runs.wakeups import wakeups

T = TypeVar("T")

EVERY_RUN = "*"


class Hub:
    def __init__(self) -> None:
        self.watchers: dict[str, set[asyncio.Event]] = {}
        self.access_changes = 0
        # By run: the unfinished reads that began after the run's last wake-up.
        self.reading: dict[str, dict[Hashable, asyncio.Future[Any]]] = {}
        self.listener = wakeups.Listener(wakeups.Audience.WATCHERS)
        asyncio.get_running_loop().add_reader(self.listener.socket, self._wake)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self.listener.socket)
        self.listener.close()

    def _wake(self) -> None:
        while (run_id := self.listener.receive(timeout=0)) is not None:
            if run_id == wakeups.ACCESS:
                self.access_changes += 1
            self.reading.pop(run_id, None)
            for topic in self.watchers if run_id == wakeups.ACCESS else (run_id, EVERY_RUN):
                for flag in self.watchers.get(topic, ()):
                    flag.set()


_hubs: WeakKeyDictionary[asyncio.AbstractEventLoop, Hub] = WeakKeyDictionary()


def access_changes() -> int:
    """Return a counter that rises whenever someone may have lost access."""
    return _hubs[asyncio.get_running_loop()].access_changes


async def read_once(run_id: str, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
    """Share one read among the watchers of a run that ask for the same `key` at the same time."""
    under_way = _hubs[asyncio.get_running_loop()].reading.setdefault(run_id, {})
    if key not in under_way:
        under_way[key] = asyncio.ensure_future(read())
        under_way[key].add_done_callback(lambda _: under_way.pop(key))
    found: T = await asyncio.shield(under_way[key])
    return found


@contextmanager
def watching(topic: str) -> Iterator[asyncio.Event]:
    """Yield a flag that is set whenever the topic (a run's id, or EVERY_RUN) may have changed."""
    loop = asyncio.get_running_loop()
    # Daphne has no start-up event, so the hub lives for as long as anyone is watching.
    hub = _hubs[loop] = _hubs.get(loop) or Hub()
    flag = asyncio.Event()
    hub.watchers.setdefault(topic, set()).add(flag)
    try:
        yield flag
    finally:
        hub.watchers[topic].discard(flag)
        if not hub.watchers[topic]:
            del hub.watchers[topic]
            hub.reading.pop(topic, None)
        if not hub.watchers:
            _hubs.pop(loop).close()
