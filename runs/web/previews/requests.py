"""Passing one HTTP request on to a preview's server, and its answer back, piece by piece."""

import asyncio
import socket
from collections.abc import Awaitable
from contextlib import suppress

import h11

from runs.services.runs.previews import Unavailable
from runs.web.previews import headers
from runs.web.previews.visit import Visit

_PIECE = 1 << 18


async def forward(visit: Visit, connection: socket.socket) -> None:
    """Raise Unavailable if there is no answer. An answer that breaks off is left unfinished."""
    reader, writer = await asyncio.open_connection(sock=connection, limit=_PIECE)
    server = h11.Connection(h11.CLIENT)
    try:
        writer.write(server.send(_request_for(visit)))
        # A server may answer before it has read the whole body.
        await first_of(_send_body(visit, server, writer), _send_answer(visit, server, reader))
    except (OSError, h11.ProtocolError):
        raise Unavailable(
            f"The process on port {visit.preview.port} did not answer with HTTP."
        ) from None
    finally:
        writer.transport.abort()


async def first_of(*work: Awaitable[None]) -> None:
    """Run these together, and end them all when one has ended. Its error, if any, is raised."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()


def _request_for(visit: Visit) -> h11.Request:
    own = [("host", visit.inner_host), ("connection", "close")]
    if visit.header("transfer-encoding"):
        own.append(("transfer-encoding", "chunked"))
    passed = headers.encoded(own + headers.for_the_server(visit))
    return h11.Request(method=visit.method, target=visit.target, headers=passed)


async def _send_body(visit: Visit, server: h11.Connection, writer: asyncio.StreamWriter) -> None:
    """Return only when the browser has gone."""
    while (message := await visit.receive())["type"] == "http.request":
        if writer.is_closing():
            continue
        writer.write(server.send(h11.Data(message["body"])) if message["body"] else b"")
        if not message["more_body"]:
            writer.write(server.send(h11.EndOfMessage()))
        with suppress(OSError):
            await writer.drain()


async def _send_answer(visit: Visit, server: h11.Connection, reader: asyncio.StreamReader) -> None:
    while not isinstance(head := await _next_event(server, reader), h11.Response):
        pass  # an interim answer, such as 103
    passed = headers.encoded(headers.for_the_browser(visit, head.headers))
    await visit.send({"type": "http.response.start", "status": head.status_code, "headers": passed})
    await visit.send({"type": "http.response.body", "more_body": True})  # this sends the head
    with suppress(OSError, h11.ProtocolError):
        while isinstance(piece := await _next_event(server, reader), h11.Data):
            body = bytes(piece.data)
            await visit.send({"type": "http.response.body", "body": body, "more_body": True})
        await visit.send({"type": "http.response.body"})


async def _next_event(server: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := server.next_event()) is h11.NEED_DATA:
        server.receive_data(await reader.read(_PIECE))
    return event
