"""A program that makes network namespaces, and sockets in them, for the process that started it.

Only a member of the user namespace that owns a network may enter it, and a process with threads
cannot join one. So this runs in a user namespace of its own. A socket stays in the network where it
was made, whoever holds it. It imports nothing of Helix, so that it starts quickly.
"""

import ctypes
import fcntl
import ipaddress
import itertools
import json
import os
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

_CLONE_NEWNET = 0x40000000
_SET_FLAGS, _SET_ADDRESS = 0x8914, 0x8916  # SIOCSIFFLAGS and SIOCSIFADDR
_UP_AND_RUNNING = 0x41

_libc = ctypes.CDLL(None, use_errno=True)  # `os.unshare` and `os.setns` need Python 3.12
_aliases = itertools.count()


def serve(channel: socket.socket) -> None:
    """Answer requests until the channel closes. Each but `create` comes with its network."""
    while True:
        message, networks, _, _ = socket.recv_fds(channel, 65536, 1)
        if not message:
            return
        made: list[int] = []
        try:
            made = _carry_out(json.loads(message), networks)
            answer = {}
        except OSError as error:
            answer = {"errno": error.errno, "message": error.strerror}
        socket.send_fds(channel, [json.dumps(answer).encode()], made)
        for descriptor in (*networks, *made):
            os.close(descriptor)


def _carry_out(request: dict[str, Any], networks: list[int]) -> list[int]:
    if request["action"] == "create":
        _require_success(_libc.unshare(_CLONE_NEWNET))
        with socket.socket() as control:
            fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
        return [os.open("/proc/thread-self/ns/net", os.O_RDONLY)]
    _require_success(_libc.setns(networks[0], _CLONE_NEWNET))
    address = ipaddress.ip_address(request["address"])
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with socket.socket(family, request["type"]) as made:
        if request["action"] == "bind":
            if not address.is_loopback:
                _add_to_loopback(made, address)
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.bind((str(address), request["port"]))
        return [made.detach()]


def _add_to_loopback(
    control: socket.socket, address: ipaddress.IPv4Address | ipaddress.IPv6Address
) -> None:
    if address.version == 4:
        alias = f"lo:{next(_aliases) % 10**9}".encode()
        request = struct.pack("16sH2x4s16x", alias, socket.AF_INET, address.packed)
    else:
        request = struct.pack("16sIi", address.packed, 128, socket.if_nametoindex("lo"))
    with suppress(FileExistsError):
        fcntl.ioctl(control, _SET_ADDRESS, request)


def _require_success(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    serve(socket.socket(fileno=sys.stdin.fileno()))
