"""Wake-ups between Helix's processes, as Unix datagrams.

Rows are the truth. A hint only saves its receiver from waiting for the next poll, so one that
is lost or doubled does no harm.
"""

import hashlib
import os
import secrets
import socket
from contextlib import suppress
from enum import StrEnum
from functools import cache
from pathlib import Path

from django.conf import settings

_LONGEST_FOLDER = 75  # a socket's whole path may have about 100 bytes
ACCESS = "access"  # sent to watchers in place of a run's id: someone may have lost a right


class Audience(StrEnum):
    DRIVERS = "d"  # a run was queued, or asked to stop
    WATCHERS = "w"  # a run has new events, or new live output
    COURIERS = "c"  # a notification is in the outbox
    BROKERS = "b"  # a django-q2 task was enqueued


def send(audience: Audience, text: str = "") -> None:
    folder = _folder(settings.HELIX_HOME)
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        for name in os.listdir(folder):
            if name.startswith(audience):
                _deliver(sender, folder / name, text)


class Listener:
    def __init__(self, audience: Audience) -> None:
        self.path = _folder(settings.HELIX_HOME) / f"{audience}{secrets.token_hex(6)}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(self.path))

    def receive(self, timeout: float | None) -> str | None:
        """The next hint, or None if none came in time."""
        self.socket.settimeout(timeout)
        try:
            return self.socket.recv(256).decode(errors="replace")
        except (TimeoutError, BlockingIOError):
            return None

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self.socket.close()


def _deliver(sender: socket.socket, path: Path, text: str) -> None:
    try:
        sender.sendto(text.encode(), str(path))
    except ConnectionRefusedError:  # its process was killed
        path.unlink(missing_ok=True)
    except OSError:  # its queue is full, so it is about to look anyway
        pass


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
