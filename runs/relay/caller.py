"""The agent's side of a connection: one HTTP request, and its answer."""

import select
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote, urlsplit

import h11

from runs.relay.errors import Rejection, malformed
from tools.network.relay import send_at_once

LARGEST_REQUEST = 32 * 2**20  # which is also Anthropic's limit
_READ = 1 << 16
_PATIENCE_SECONDS = 120  # for an agent that stops in the middle of sending or of reading


@dataclass(frozen=True)
class Head:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # with names in lower case

    @property
    def keys(self) -> list[str]:
        """What the request offers as a key, in any of the places that the formats use."""
        bearer = self.headers.get("authorization", "").partition(" ")[2].strip()
        named = [self.headers.get(name) for name in ("x-api-key", "x-goog-api-key", "api-key")]
        return [key for key in (bearer, *named, self.query.get("key")) if key]


class Caller:
    """Its methods raise OSError if the agent has gone."""

    def __init__(self, client: socket.socket) -> None:
        self.socket = client
        self._http = h11.Connection(h11.SERVER)
        client.settimeout(_PATIENCE_SECONDS)
        send_at_once(client)

    def read_head(self) -> Head:
        request = self._next_event()
        if not isinstance(request, h11.Request):
            raise ConnectionAbortedError("The agent sent no request.")
        try:
            url = urlsplit(request.target.decode())
        except ValueError:
            raise malformed("The request's address cannot be read.") from None
        headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
        return Head(request.method.decode(), unquote(url.path), dict(parse_qsl(url.query)), headers)

    def read_body(self, head: Head) -> bytes:
        if head.headers.get("content-encoding", "identity") != "identity":
            raise Rejection(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the request uncompressed.")
        _require_room(int(head.headers.get("content-length", 0)))
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=HTTPStatus.CONTINUE, headers=[]))
        body = bytearray()
        while isinstance(event := self._next_event(), h11.Data):
            body += event.data
            _require_room(len(body))
        return bytes(body)

    def has_gone(self) -> bool:
        """Ask only after the body is read. Whatever the agent has sent since is thrown away."""
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        try:
            return bool(poll.poll(0)) and not self.socket.recv(_READ)
        except OSError:
            return True

    @property
    def is_answered(self) -> bool:
        return self._http.our_state not in (h11.IDLE, h11.SEND_RESPONSE)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        fields = [*headers.items(), ("connection", "close")]
        self._send(h11.Response(status_code=status, headers=fields))

    def write(self, data: bytes) -> None:
        self._send(h11.Data(data))

    def end(self) -> None:
        self._send(h11.EndOfMessage())

    def close(self) -> None:
        """Closing with unread input would reset the connection before the answer is read."""
        with self.socket, suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            self.socket.settimeout(1)
            unread = 2 * LARGEST_REQUEST
            while unread > 0 and (data := self.socket.recv(_READ)):
                unread -= len(data)

    def _send(self, event: h11.Event) -> None:
        self.socket.sendall(self._http.send(event) or b"")

    def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(self.socket.recv(_READ))
        except h11.RemoteProtocolError as error:
            raise malformed(f"That is not an HTTP request: {error}") from None
        return event


def _require_room(size: int) -> None:
    if size > LARGEST_REQUEST:
        message = f"A request may have at most {LARGEST_REQUEST // 2**20} MB."
        raise Rejection(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
