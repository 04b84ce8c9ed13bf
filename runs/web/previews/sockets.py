"""Passing a WebSocket's messages between a browser and a preview's server."""

import socket
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from runs.services.runs.previews import Unavailable
from runs.web.previews import headers
from runs.web.previews.requests import first_of
from runs.web.previews.visit import Visit

_LARGEST_MESSAGE = 1 << 20  # Daphne sends none that is larger
_BROKEN = 4502


async def forward(visit: Visit, connection: socket.socket) -> None:
    """The browser is accepted only after the server has accepted, with the subprotocol it chose."""
    await visit.receive()  # `websocket.connect`
    server = await _open(visit, connection)
    try:
        await visit.send({"type": "websocket.accept", "subprotocol": server.subprotocol})
        await first_of(_to_the_server(visit, server), _to_the_browser(visit, server))
    finally:
        server.transport.abort()


async def _open(visit: Visit, connection: socket.socket) -> ClientConnection:
    try:
        return await connect(
            f"ws://{visit.inner_host}{visit.target}",
            sock=connection,  # given a socket, it follows no redirect
            subprotocols=visit.scope["subprotocols"] or None,
            additional_headers=headers.for_the_server(visit),
            user_agent_header=None,
            compression=None,
            ping_interval=None,
            close_timeout=1,
            max_size=_LARGEST_MESSAGE,
            max_queue=4,
        )
    except (OSError, ValueError, WebSocketException):
        raise Unavailable("The process did not accept the WebSocket.") from None


async def _to_the_server(visit: Visit, server: ClientConnection) -> None:
    while (message := await visit.receive())["type"] == "websocket.receive":
        with suppress(ConnectionClosed):  # the other direction tells the browser
            await server.send(message["text"] if "text" in message else message["bytes"])
    await server.close(_passable(message.get("code"), otherwise=1001))


async def _to_the_browser(visit: Visit, server: ClientConnection) -> None:
    with suppress(ConnectionClosed):
        async for data in server:
            kind = "text" if isinstance(data, str) else "bytes"
            await visit.send({"type": "websocket.send", kind: data})
    code = _passable(server.close_code, otherwise=_BROKEN)
    await visit.send({"type": "websocket.close", "code": code})


def _passable(code: int | None, otherwise: int) -> int:
    """Daphne closes a socket only with the normal code, or with one of an application's own."""
    return code if code and (code == 1000 or 3000 <= code < 5000) else otherwise
