"""Where a program may connect, and the record of where it tried to. This sends no traffic."""

import ipaddress
import socket
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from tools.core import hosts

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_MOST_RECORDED = 200
# NAT64's addresses, and those of the first, abandoned way to write an IPv4 address as an IPv6 one.
_ENDING_IN_IPV4 = (ipaddress.IPv6Network("64:ff9b::/96"), ipaddress.IPv6Network("::/96"))
_LOCAL_NAT64 = ipaddress.IPv6Network("64:ff9b:1::/48")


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
    allowed: tuple[str, ...] = ()  # the hosts that its rules let a command reach unasked


@dataclass(frozen=True)
class Reach:
    """The hosts that a call's card shows. Each is `name`, `name:port` or `*.name`."""

    hosts: tuple[str, ...] = ()
    # The loopback hosts among them for which a server that the command starts itself comes first.
    own_server_first: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()  # to expect, beside the usual ones, for a host that names none
    helix: OwnAddresses = OwnAddresses()
    # Proxies from the owner's settings for its programs, each after the host that it is for, or "".
    # An empty one means a direct connection. They may hold passwords.
    proxies: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def lists(self, destination: Destination) -> bool:
        return any(hosts.matches(pattern, str(destination)) for pattern in self.hosts)

    def lists_exactly(self, destination: Destination) -> bool:
        exact = (pattern for pattern in self.hosts if not pattern.startswith("*."))
        return any(hosts.matches(pattern, str(destination)) for pattern in exact)

    def patterns_for(self, name: str) -> list[str]:
        """Return those that allow a name on some port."""
        return [each for each in self.hosts if hosts.matches(hosts.split(each)[0], name)]

    def proxy_for(self, destination: Destination) -> str | None:
        """One for that host comes before one for any host. Return None if there is neither."""
        own = (url for host, url in self.proxies if host and hosts.matches(host, str(destination)))
        return next(own, dict(self.proxies).get(""))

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
    # If set, a connection to an unlisted host waits for this, which may widen `reach`.
    ask: Callable[[Destination], None] | None = None

    def ask_if_unlisted(self, destination: Destination) -> None:
        if self.ask and not self.reach.lists(destination):
            self.ask(destination)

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
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in _ENDING_IN_IPV4):
            return is_public(ipaddress.IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        if address.is_site_local or address in _LOCAL_NAT64:
            return False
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


def could_be_allowed(destination: Destination, reach: Reach) -> bool:
    """Whether it is worth asking a person about an unlisted host.

    A loopback port on which nothing of this machine listens stands for the program's own server,
    which is not up yet.
    """
    if str(destination) in reach.helix.hosts:
        return False
    if not is_loopback(destination.name):
        return True
    sockets = psutil.net_connections("tcp")
    ports = {
        each.laddr.port for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN
    }
    return destination.port in ports and destination.port not in reach.helix.ports
