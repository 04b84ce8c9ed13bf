"""Passing bytes between two sockets. In a long transfer, none is copied into Python."""

import fcntl
import os
import socket
import threading
from contextlib import suppress

_CHUNK = 1 << 18
_READ = 1 << 16
# A pipe costs two descriptors and a share of the account's room for pipes, so most have none.
_BYTES_BEFORE_A_PIPE = 1 << 20


def both_ways(first: socket.socket, second: socket.socket) -> None:
    """Relay until both sides have finished sending, or one has failed."""
    send_at_once(first, second)
    other_way = threading.Thread(target=one_way, args=(first, second), name="relay", daemon=True)
    other_way.start()
    one_way(second, first)
    other_way.join()


def one_way(source: socket.socket, target: socket.socket) -> None:
    try:
        passed = 0
        while passed < _BYTES_BEFORE_A_PIPE and (data := source.recv(_READ)):
            target.sendall(data)
            passed += len(data)
        if passed >= _BYTES_BEFORE_A_PIPE:
            _splice(source.fileno(), target.fileno())
        target.shutdown(socket.SHUT_WR)
    except OSError:
        hang_up(source)
        hang_up(target)


def send_at_once(*connections: socket.socket) -> None:
    """The programs at both ends have already chosen when to send."""
    for each in connections:
        with suppress(OSError):  # a Unix socket has no such option
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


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
