"""Connecting to a listed host: directly, or through this machine's own proxy."""

import ipaddress
import socket
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from tools.network.permits import (
    Address,
    Destination,
    NotAllowed,
    Permit,
    Reach,
    as_address,
    is_loopback,
)

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Upstream:
    """The proxy that this machine's programs are told to use."""

    address: Destination
    headers: tuple[tuple[bytes, bytes], ...]  # its credentials, which no sandbox is given


def upstream_for(destination: Destination, scheme: str, reach: Reach) -> Upstream | None:
    """Raises OSError for a kind of proxy that the gateway cannot use."""
    proxies = getproxies_environment()
    if (setting := reach.proxy_for(destination)) is None:
        setting = proxies.get(scheme) or proxies.get("all")
    if not setting or is_loopback(destination.name) or _is_exempt(destination, proxies):
        return None
    return parse_upstream(setting)


def parse_upstream(setting: str) -> Upstream:
    """Raises OSError, with a message that does not show the password."""
    try:
        url = urlsplit(setting if "://" in setting else f"http://{setting}")
        port = url.port or 80
    except ValueError:
        raise OSError("This machine's proxy is not given as a valid address.") from None
    if url.scheme != "http" or not url.hostname:
        raise OSError(f"This machine's proxy is a {url.scheme}:// one, and only http:// works.")
    login = b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode())
    headers = ((b"Proxy-Authorization", b"Basic " + login),) if url.username else ()
    return Upstream(Destination(url.hostname, port), headers)


def _is_exempt(destination: Destination, proxies: dict[str, str]) -> bool:
    """As for curl and Go, `no_proxy` may also hold `*.name` and ranges such as `10.0.0.0/8`."""
    entries = [each.strip().removeprefix("*.") for each in proxies.get("no", "").split(",")]
    if address := as_address(destination.name):
        for entry in entries:
            with suppress(ValueError):
                if address in ipaddress.ip_network(entry, strict=False):
                    return True
    return bool(proxy_bypass_environment(str(destination), {"no": ",".join(entries)}))


def connect(
    permit: Permit, destination: Destination, upstream: Upstream | None = None
) -> socket.socket:
    """Connect to the destination, or to its upstream proxy. Raises NotAllowed or OSError.

    The name is resolved once, and the addresses that were checked are the ones that are used.
    """
    try:
        permit.reach.require_listed(destination)
        found = resolve(destination)
        # Behind a proxy, this machine may be unable to resolve public names.
        addresses = permit.reach.usable(destination, found) if found else []
    except NotAllowed:
        permit.record(str(destination), allowed=False)
        raise
    permit.record(str(destination), allowed=True)
    if upstream:
        return _connect_to(resolve(upstream.address), upstream.address)
    return _connect_to(addresses, destination)


def resolve(destination: Destination) -> list[Address]:
    try:
        found = socket.getaddrinfo(*destination, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return []
    addresses = (as_address(str(place[0])) for *_, place in found)
    return list(dict.fromkeys(filter(None, addresses)))


def _connect_to(addresses: list[Address], destination: Destination) -> socket.socket:
    problem = OSError(f"The name {destination.name} is not known.")
    for address in addresses:
        try:
            made = socket.create_connection((str(address), destination.port), _CONNECT_SECONDS)
        except OSError as error:
            problem = error
        else:
            made.settimeout(None)
            made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # for a host that vanishes
            return made
    raise problem
