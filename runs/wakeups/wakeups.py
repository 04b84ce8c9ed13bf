"""Wake-ups between Helix's processes, as Unix datagrams or, if it is set up, through Redis.

All state is in the database. A wake-up only saves its receiver from waiting for the next poll, so a
lost or duplicated one does no harm.
"""

import hashlib
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from runs.wakeups.redis_relay import Relay

_LONGEST_FOLDER = 75  # a socket's whole path may have about 100 bytes
ACCESS = "access"  # sent to watchers in place of a run's id: someone may have lost a right


class Audience(StrEnum):
    DRIVERS = "d"  # a run was queued, or asked to stop
    WATCHERS = "w"  # a run has new events, or new live output
    SENDERS = "c"  # a notification is in the outbox
    CLONERS = "g"  # a workspace is to be cloned or fetched
    BROKERS = "b"  # a django-q2 task was enqueued


# The listeners that Redis feeds, each with its audience and the socket that writes to it.
_relayed: dict["Listener", tuple[str, socket.socket]] = {}
os.register_at_fork(after_in_child=_relayed.clear)
_withheld = ContextVar("withheld", default=False)


@contextmanager
def withheld() -> Iterator[None]:
    """Drop wake-ups, in a process that is about to fork and so must start no relay thread."""
    token = _withheld.set(True)
    try:
        yield
    finally:
        _withheld.reset(token)


def send(audience: Audience, text: str = "") -> None:
    if _withheld.get():
        return
    if relay := _relay_for(audience):
        relay.publish(audience.value, text)
        return
    folder = _folder(settings.HELIX_HOME)
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(audience):
                _deliver(f"{folder}/{name}", text)


class Listener:
    def __init__(self, audience: Audience) -> None:
        self.path: Path | None = None
        if relay := _relay_for(audience):
            self.socket, inlet = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
            inlet.setblocking(False)
            _relayed[self] = audience.value, inlet
            relay.subscribe(audience.value)
        else:
            self.path = _folder(settings.HELIX_HOME) / f"{audience}{secrets.token_hex(6)}"
            self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            self.socket.bind(str(self.path))

    def receive(self, timeout: float | None) -> str | None:
        """Return the text of the next wake-up, or None if none came in time."""
        self.socket.settimeout(timeout)
        try:
            return self.socket.recv(256).decode(errors="replace")
        except (TimeoutError, BlockingIOError):
            return None

    def close(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
        elif relayed := _relayed.pop(self, None):
            relayed[1].close()
        self.socket.close()


def _relay_for(audience: Audience) -> "Relay | None":
    """Return the Redis relay, if there is one. Brokers never use it, as their queues are local."""
    if not settings.HELIX_REDIS_URL or audience is Audience.BROKERS:
        return None
    from runs.wakeups.redis_relay import relay  # imported late, as Redis is optional

    return relay(_pass_on)


def _pass_on(audience: str, text: str) -> None:
    for whose, inlet in list(_relayed.values()):
        if whose == audience:
            with suppress(OSError):
                inlet.send(text.encode())


def _deliver(path: str, text: str) -> None:
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(text.encode(), socket.MSG_DONTWAIT, path)
    except ConnectionRefusedError:  # the listener's process was killed
        Path(path).unlink(missing_ok=True)
    except OSError:  # the listener's queue is full, so it is about to wake up anyway
        pass


def folder_for_sockets() -> Path:
    """A folder of this machine's own, whose path is short enough for a Unix socket."""
    return _folder(settings.HELIX_HOME)


@cache
def _folder(home: Path) -> Path:
    # Hosts that share the data folder cannot reach each other's sockets.
    host = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:6]
    folder = home / f"hints-{host}"
    if len(bytes(folder)) > _LONGEST_FOLDER:
        secret = f"{settings.SECRET_KEY}{home}".encode(errors="replace")
        folder = Path("/tmp", f"helix-{hashlib.sha256(secret).hexdigest()[:20]}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
