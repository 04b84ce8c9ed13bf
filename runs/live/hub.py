"""Waking the sockets of this process when a run has news.

A channel layer would drop messages when a reader stalls. Here a hint only sets a flag, and each
socket then reads the rows after the last one that it sent.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from runs import hints

EVERY_RUN = "*"


class Hub:
    def __init__(self) -> None:
        self.watchers: dict[str, set[asyncio.Event]] = {}
        self.access_changes = 0
        self.listener = hints.Listener(hints.Audience.WATCHERS)
        asyncio.get_running_loop().add_reader(self.listener.socket, self._wake)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self.listener.socket)
        self.listener.close()

    def _wake(self) -> None:
        while (run_id := self.listener.receive(timeout=0)) is not None:
            self.access_changes += run_id == hints.ACCESS
            for topic in self.watchers if run_id == hints.ACCESS else (run_id, EVERY_RUN):
                for flag in self.watchers.get(topic, ()):
                    flag.set()


_hubs: WeakKeyDictionary[asyncio.AbstractEventLoop, Hub] = WeakKeyDictionary()


def access_changes() -> int:
    """For a watcher: it rises whenever someone may have lost a right."""
    return _hubs[asyncio.get_running_loop()].access_changes


@contextmanager
def watching(topic: str) -> Iterator[asyncio.Event]:
    """A flag that is set whenever the run of this id, or EVERY_RUN, may have changed."""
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
        if not hub.watchers:
            _hubs.pop(loop).close()
