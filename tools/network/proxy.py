"""The gateway's HTTP proxy. It serves one request on each connection, and never opens TLS."""

import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from tools.core import hosts
from tools.network import relay
from tools.network.outside import Upstream
from tools.network.permits import Destination, NotAllowed

# It takes a destination and a URL scheme, and says if what it connected to is an upstream proxy.
Connect = Callable[[Destination, str], tuple[socket.socket, Upstream | None]]
Headers = Iterable[tuple[bytes, bytes]]

_READ = 1 << 16
_FOR_ONE_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")


def serve(client: socket.socket, connect: Connect) -> None:
    """Raises OSError or h11.ProtocolError if a side breaks off."""
    incoming = h11.Connection(h11.SERVER)
    try:
        request = _next_event(incoming, client)
        if not isinstance(request, h11.Request):
            return
        destination = _destination_of(request)
    except (h11.ProtocolError, ValueError) as error:
        _answer(client, HTTPStatus.BAD_REQUEST, f"That is not a request for a proxy: {error}")
        return
    is_a_tunnel = request.method == b"CONNECT"
    try:
        server, upstream = connect(destination, "https" if is_a_tunnel else "http")
    except NotAllowed as refusal:
        _answer(client, HTTPStatus.FORBIDDEN, str(refusal))
    except OSError as error:
        _answer(client, HTTPStatus.BAD_GATEWAY, f"{destination} cannot be reached: {error}")
    else:
        if is_a_tunnel:
            _tunnel(client, incoming, server, destination, upstream)
        else:
            _forward(client, incoming, server, _for_the_server(request, upstream))


def _destination_of(request: h11.Request) -> Destination:
    target = request.target.decode()
    is_a_tunnel = request.method == b"CONNECT"
    url = urlsplit(f"//{target}" if is_a_tunnel else target)
    if not url.hostname or (not is_a_tunnel and url.scheme != "http"):
        raise ValueError("it names no http:// address.")
    destination = Destination(url.hostname.rstrip("."), url.port or (443 if is_a_tunnel else 80))
    if not hosts.is_one_host(str(destination)):
        raise ValueError("its host is not a name.")
    return destination


def _tunnel(
    client: socket.socket,
    incoming: h11.Connection,
    server: socket.socket,
    destination: Destination,
    upstream: Upstream | None,
) -> None:
    early = b""
    if upstream:
        outgoing, target = h11.Connection(h11.CLIENT), str(destination).encode()
        headers = [(b"Host", target), *upstream.headers]
        server.sendall(outgoing.send(h11.Request(method="CONNECT", target=target, headers=headers)))
        outgoing.send(h11.EndOfMessage())
        response = _next_event(outgoing, server)
        status = response.status_code if isinstance(response, h11.Response) else "nothing"
        if outgoing.their_state is not h11.SWITCHED_PROTOCOL:
            _answer(client, HTTPStatus.BAD_GATEWAY, f"This machine's proxy answered {status}.")
            return
        early = outgoing.trailing_data[0]
    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n" + early)
    server.sendall(incoming.trailing_data[0])
    relay.both_ways(client, server)


def _for_the_server(request: h11.Request, upstream: Upstream | None) -> h11.Request:
    """The address is written anew, so that the server or a proxy reads it as it was read here."""
    url, destination = urlsplit(request.target.decode()), _destination_of(request)
    host = str(destination).removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    given, upgrades = request.headers.raw_items(), _asks_to_upgrade(request)
    headers = [
        (b"Host", host.encode()),
        *_without(given, b"host", *_FOR_ONE_HOP),
        (b"Connection", b"close, upgrade" if upgrades else b"close"),
        *(upstream.headers if upstream else ()),
    ]
    target = f"http://{host}{path}" if upstream else path
    return h11.Request(method=request.method, target=target, headers=headers)


def _asks_to_upgrade(request: h11.Request) -> bool:
    return any(name == b"upgrade" for name, _ in request.headers)


def _forward(
    client: socket.socket, incoming: h11.Connection, server: socket.socket, request: h11.Request
) -> None:
    """Nothing after this request's body is sent on: an upstream proxy would take it for another."""
    relay.send_at_once(client, server)
    sending = threading.Thread(
        target=_send_request, args=(client, incoming, server, request), name="relay", daemon=True
    )
    sending.start()
    try:
        answers = h11.Connection(h11.CLIENT)
        answers.send(request)
        while isinstance(response := _next_event(answers, server), h11.InformationalResponse):
            client.sendall(_head(response, response.headers.raw_items()))
            if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                sending.join()
                client.sendall(answers.trailing_data[0])
                server.sendall(incoming.trailing_data[0])
                relay.both_ways(client, server)
                return
        if isinstance(response, h11.Response):
            kept = _without(response.headers.raw_items(), *_FOR_ONE_HOP)
            client.sendall(_head(response, [*kept, (b"Connection", b"close")]))
            client.sendall(answers.trailing_data[0])
            relay.one_way(server, client)
    finally:
        relay.hang_up(client)
        relay.hang_up(server)
        sending.join()


def _send_request(
    client: socket.socket, incoming: h11.Connection, server: socket.socket, request: h11.Request
) -> None:
    outgoing = h11.Connection(h11.CLIENT)
    try:
        server.sendall(outgoing.send(request))
        while isinstance(event := _next_event(incoming, client), h11.Data):
            server.sendall(outgoing.send(event))
        server.sendall(outgoing.send(h11.EndOfMessage()))
        if not _asks_to_upgrade(request):
            # A client that gives up waiting must not leave its connection to the server open.
            while client.recv(_READ):
                pass
            server.shutdown(socket.SHUT_WR)
    except h11.ProtocolError:  # the client has broken off
        relay.hang_up(server)
    except OSError:
        # If it was the server that failed, it may have answered without reading the rest.
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)


def _next_event(parser: h11.Connection, source: socket.socket) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(source.recv(_READ))
    return event


def _without(headers: Headers, *names: bytes) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers if name.lower() not in names]


def _head(response: h11.Response | h11.InformationalResponse, headers: Headers) -> bytes:
    """The body follows as it is, so h11 must not be asked to frame it."""
    status = b"HTTP/1.1 %d %b" % (response.status_code, response.reason)
    return b"\r\n".join([status, *(name + b": " + value for name, value in headers), b"", b""])


def _answer(client: socket.socket, status: HTTPStatus, text: str) -> None:
    body = f"Helix's gateway: {text}\n".encode(errors="replace")
    headers = [
        (b"Content-Type", b"text/plain; charset=utf-8"),
        (b"Content-Length", b"%d" % len(body)),
        (b"Connection", b"close"),
    ]
    response = h11.Response(status_code=status, reason=status.phrase, headers=[])
    client.sendall(_head(response, headers) + body)
    # Closing with unread input would reset the connection before the program has read the answer.
    client.shutdown(socket.SHUT_WR)
    client.settimeout(1)
    with suppress(OSError):
        while client.recv(_READ):
            pass
