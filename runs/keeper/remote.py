"""The handshake on a keeper's TCP address, which web servers on other machines use.

The keeper sends a challenge. The web server answers with the port that it wants, and signs both
with Helix's secret key. Nothing but `connect` is served there.
"""

import secrets
import socket

from django.utils.crypto import constant_time_compare, salted_hmac
from pydantic import BaseModel

from runs.keeper import protocol
from runs.keeper.protocol import Request
from tools.core import hosts

_HANDSHAKE_SECONDS = 10
_LONGEST_LINE = 1000


class _SignedRequest(BaseModel):
    draft: str
    port: int
    signature: str


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if address.startswith("[") else socket.AF_INET


def listen(address: str) -> tuple[socket.socket, str]:
    """Return a listener on `name:port`, and its address. With port 0, any free port is taken."""
    name, port = hosts.split(address)
    family = family_of(address)
    listener = socket.create_server((name.strip("[]"), port or 0), family=family, backlog=1024)
    return listener, f"{name}:{listener.getsockname()[1]}"


def read_request(client: socket.socket) -> Request:
    """The keeper's half. Raises OSError unless the client has Helix's key."""
    client.settimeout(_HANDSHAKE_SECONDS)
    challenge = secrets.token_hex(16)
    protocol.send(client, challenge)
    try:
        asked = _SignedRequest.model_validate(protocol.receive(client, _LONGEST_LINE))
    except ValueError:
        raise PermissionError("That is not a request.") from None
    if not constant_time_compare(asked.signature, _signature(challenge, asked.draft, asked.port)):
        protocol.send(client, {"error": "The web server and the worker have different keys."})
        raise PermissionError("The signature is wrong.")
    client.settimeout(None)
    return Request(action="connect", draft=asked.draft, port=asked.port)


def send_request(keeper: socket.socket, address: str, request: Request) -> None:
    """The web server's half. Raises OSError or ValueError."""
    name, port = hosts.split(address)
    keeper.settimeout(_HANDSHAKE_SECONDS)
    keeper.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    keeper.connect((name.strip("[]"), port))
    challenge = str(protocol.receive(keeper, _LONGEST_LINE))
    signature = _signature(challenge, request.draft, request.port)
    signed = _SignedRequest(draft=request.draft, port=request.port, signature=signature)
    protocol.send(keeper, signed.model_dump())


def _signature(challenge: str, draft: str, port: int) -> str:
    signed = ascii((challenge, draft, port))
    return salted_hmac("helix.keeper", signed, algorithm="sha256").hexdigest()
