"""Connecting to a listed host: directly, or through this machine's own proxy."""

import socket
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from tools.network.permits import Address, Destination, NotAllowed, Permit, as_address, is_loopback

_CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Upstream:
    """The proxy that this machine's programs are told to use."""

    address: Destination
    headers: tuple[tuple[bytes, bytes], ...]  # its credentials, which no sandbox is given


def upstream_for(destination: Destination, scheme: str) -> Upstream | None:
    """Raises OSError for a kind of proxy that the gateway cannot use."""
    proxies = getproxies_environment()
    setting = proxies.get(scheme) or proxies.get("all")
    if not setting or is_loopback(destination.name):
        return None
    if proxy_bypass_environment(str(destination), proxies):
        return None
    url = urlsplit(setting if "://" in setting else f"http://{setting}")
    if url.scheme != "http" or not url.hostname:
        raise OSError(f"This machine's proxy is a {url.scheme}:// one, and only http:// works.")
    login = b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode())
    headers = ((b"Proxy-Authorization", b"Basic " + login),) if url.username else ()
    return Upstream(Destination(url.hostname, url.port or 80), headers)


def connect(
    permit: Permit, destination: Destination, upstream: Upstream | None = None
) -> socket.socket:
    """Connect to the destination, or to its upstream proxy. Raises NotAllowed or OSError.

    The name is resolved once, and the addresses that were checked are the ones that are used.
    """
    try:
        permit.reach.require_listed(destination)
        found = _resolve(destination)
        # Behind a proxy, this machine may be unable to resolve public names.
        addresses = permit.reach.usable(destination, found) if found else []
    except NotAllowed:
        permit.record(str(destination), allowed=False)
        raise
    permit.record(str(destination), allowed=True)
    if upstream:
        return _connect_to(_resolve(upstream.address), upstream.address)
    return _connect_to(addresses, destination)


def _resolve(destination: Destination) -> list[Address]:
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
            return made
    raise problem
