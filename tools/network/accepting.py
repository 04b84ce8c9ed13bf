"""Serving the connections to one listening socket, each on a thread of its own."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tools.network import relay

_PAUSE_SECONDS = 0.05


@contextmanager
def accepting(
    listener: socket.socket, serve: Callable[[socket.socket], None], *, most: int
) -> Iterator[None]:
    """Accept connections until the block ends. `serve` closes the one that it is given.

    While `most` are being served, a further one is closed at once.
    """
    room, has_ended = threading.Semaphore(most), threading.Event()

    def work(client: socket.socket) -> None:
        try:
            serve(client)
        finally:
            room.release()

    def accept() -> None:
        while not has_ended.is_set():
            try:
                client, _ = listener.accept()
            except OSError:  # the block has ended, or there are no descriptors for now
                has_ended.wait(_PAUSE_SECONDS)
                continue
            if room.acquire(blocking=False):
                threading.Thread(target=work, args=[client], daemon=True).start()
            else:
                client.close()

    thread = threading.Thread(target=accept, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        relay.hang_up(listener)
        thread.join()
