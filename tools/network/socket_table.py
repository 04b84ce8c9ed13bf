"""The sockets of processes in a private network. psutil sees only those of its own network."""

import ipaddress
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tools.network.permits import Destination

_LISTENING = "0A"


class _Socket(NamedTuple):
    local: Destination
    remote: Destination
    state: str


def listening(pids: Sequence[int]) -> dict[int, str]:
    """Return the TCP ports that these processes listen on, each with an address that reaches it."""
    wildcards = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    return {
        each.local.port: wildcards.get(each.local.name, each.local.name)
        for each in _sockets_of(pids, "tcp")
        if each.state == _LISTENING
    }


def has_connection(pids: Sequence[int], local: Destination, remote: Destination) -> bool:
    return any((each.local, each.remote) == (local, remote) for each in _sockets_of(pids, "tcp"))


def sends_from(pids: Sequence[int], port: int) -> bool:
    """Whether one of the processes has a UDP socket on this port."""
    return any(each.local.port == port for each in _sockets_of(pids, "udp"))


def _sockets_of(pids: Sequence[int], protocol: str) -> Iterator[_Socket]:
    links = {pid: _links_of(pid) for pid in pids}
    own = {link for each in links.values() for link in each if link.startswith("socket:")}
    member = next((pid for pid, each in links.items() if own.intersection(each)), None)
    for table in (protocol, f"{protocol}6") if member else ():
        lines = []
        with suppress(OSError):
            lines = Path(f"/proc/{member}/net/{table}").read_text().splitlines()[1:]
        for columns in map(str.split, lines):
            if f"socket:[{columns[9]}]" in own:
                yield _Socket(_endpoint(columns[1]), _endpoint(columns[2]), columns[3])


def _links_of(pid: int) -> list[str]:
    links = []
    with suppress(OSError):
        for entry in list(os.scandir(f"/proc/{pid}/fd")):
            with suppress(OSError):
                links.append(os.readlink(entry))
    return links


def _endpoint(text: str) -> Destination:
    """The kernel prints an address as 32-bit words in the machine's own byte order."""
    digits, _, port = text.partition(":")
    words = [int(digits[at : at + 8], 16) for at in range(0, len(digits), 8)]
    address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
    return Destination(str(getattr(address, "ipv4_mapped", None) or address), int(port, 16))
