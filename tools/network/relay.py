"""Passing bytes between two sockets. The kernel moves them, so none is copied into Python."""

import fcntl
import os
import socket
import threading
from contextlib import suppress

_CHUNK = 1 << 18


def both_ways(first: socket.socket, second: socket.socket) -> None:
    """Relay until both sides have finished sending, or one has failed."""
    for each in (first, second):
        with suppress(OSError):  # a Unix socket has no such option
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    other_way = threading.Thread(target=one_way, args=(first, second), name="relay", daemon=True)
    other_way.start()
    one_way(second, first)
    other_way.join()


def one_way(source: socket.socket, target: socket.socket) -> None:
    try:
        _splice(source.fileno(), target.fileno())
        target.shutdown(socket.SHUT_WR)
    except OSError:
        hang_up(source)
        hang_up(target)


def hang_up(connection: socket.socket) -> None:
    """End a connection, and wake up any thread that waits for it. Its own thread closes it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _splice(source: int, target: int) -> None:
    reading, writing = os.pipe()
    try:
        with suppress(OSError):  # each user has only so much room for pipes
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _CHUNK)
        while waiting := os.splice(source, writing, _CHUNK):
            while waiting:
                waiting -= os.splice(reading, target, waiting)
    finally:
        os.close(reading)
        os.close(writing)
