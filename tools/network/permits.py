"""Where a program may connect, and the record of where it tried to. This sends no traffic."""

import ipaddress
import socket
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tools.core import hosts

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_MOST_RECORDED = 200


class Destination(NamedTuple):
    name: str  # in lower case. An IPv6 address has no brackets
    port: int

    def __str__(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"


class NotAllowed(Exception):
    """The message says why, to the program."""


@dataclass(frozen=True)
class OwnAddresses:
    """Where Helix itself is served. No sandbox reaches that, whatever is listed."""

    ports: tuple[int, ...] = ()  # on this machine
    hosts: tuple[str, ...] = ()  # each `name:port`


@dataclass(frozen=True)
class Listed:
    """The settings of a workspace whose sandboxes go through the gateway."""

    package_hosts: tuple[str, ...] | None = None  # None: those of this machine's settings
    helix: OwnAddresses = OwnAddresses()


@dataclass(frozen=True)
class Reach:
    """The hosts that a call's card shows. Each is `name`, `name:port` or `*.name`."""

    hosts: tuple[str, ...] = ()
    # The loopback hosts among them for which a server that the command starts itself comes first.
    own_server_first: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()  # to expect, beside the usual ones, for a host that names none
    helix: OwnAddresses = OwnAddresses()

    def lists(self, destination: Destination) -> bool:
        return any(hosts.matches(pattern, str(destination)) for pattern in self.hosts)

    def lists_exactly(self, destination: Destination) -> bool:
        exact = (pattern for pattern in self.hosts if not pattern.startswith("*."))
        return any(hosts.matches(pattern, str(destination)) for pattern in exact)

    def patterns_for(self, name: str) -> list[str]:
        """Return those that allow a name on some port."""
        return [each for each in self.hosts if hosts.matches(hosts.split(each)[0], name)]

    def require_listed(self, destination: Destination) -> None:
        if not self.lists(destination):
            raise NotAllowed(f"{destination} is not among the hosts of this call.")
        if str(destination) in self.helix.hosts:
            raise NotAllowed(f"{destination} is Helix itself.")

    def usable(self, destination: Destination, addresses: Sequence[Address]) -> list[Address]:
        """Return those of a listed name's addresses that may be connected to."""
        if destination.port in self.helix.ports and any(map(is_of_this_machine, addresses)):
            raise NotAllowed(f"{destination} is Helix itself.")
        if self.lists_exactly(destination):
            return list(addresses)
        if public := [address for address in addresses if is_public(address)]:
            return public
        raise NotAllowed(f"{destination} has a private address, which a wildcard does not allow.")


@dataclass
class Permit:
    """One command's use of a gateway."""

    reach: Reach
    tried: dict[str, bool] = field(default_factory=dict)  # each host, and whether it was allowed

    def record(self, host: str, *, allowed: bool) -> None:
        # Refusals cannot crowd out the record of a host that was reached.
        if len(self.tried) < (2 * _MOST_RECORDED if allowed else _MOST_RECORDED):
            self.tried[host] = allowed or self.tried.get(host, False)


def as_address(name: str) -> Address | None:
    try:
        address = ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_public(address: Address) -> bool:
    return address.is_global and not address.is_multicast


def is_loopback(name: str) -> bool:
    address = as_address(name)
    return address.is_loopback or address.is_unspecified if address else name == "localhost"


def is_of_this_machine(address: Address) -> bool:
    """Only a machine's own addresses can be bound."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


def ports_for(pattern: str, expected: Collection[int]) -> list[int]:
    port = hosts.split(pattern)[1]
    return [port] if port else sorted(expected)
