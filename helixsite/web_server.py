"""Daphne, changed so that a large body is never held in memory.

Daphne puts a request's whole body into a queue, and takes all that an application sends, however
slowly the client reads. A preview passes on uploads and downloads of any size.
"""

import asyncio
import io
from typing import IO, Any

from daphne.server import Server

_PIECE = 1 << 16
_LONGEST_PAUSE_SECONDS = 0.05
_BODY = "helix.body"  # the key, in a request's scope, of the file that holds its body


class WebServer(Server):  # type: ignore[misc]
    def __init__(self, application: Any, **options: Any) -> None:
        super().__init__(self._run_application, **options)
        self._application = application

    def protocol_connected(self, protocol: Any) -> None:
        protocol._parsePOSTFormSubmission = False  # Twisted would read a form that nobody uses
        super().protocol_connected(protocol)

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        """Twisted has put the body into a file. Daphne is left with an empty one to queue."""
        if scope["type"] == "http":
            scope[_BODY] = (protocol, protocol.content)
            protocol.content = io.BytesIO()
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        if message.get("more_body") or message["type"] == "websocket.send":
            await _until_it_takes_more(protocol.transport)

    async def _run_application(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if _BODY not in scope:
            await self._application(scope, receive, send)
            return
        request, body = scope.pop(_BODY)
        with body:
            await self._application(scope, _in_pieces(body, receive), send)
        if not request.finished and request.channel:
            request.transport.abortConnection()  # the client must see that the answer is not whole


def _in_pieces(body: IO[bytes], receive: Any) -> Any:
    async def next_message() -> Any:
        if piece := body.read(_PIECE):
            return {"type": "http.request", "body": piece, "more_body": True}
        return await receive()

    return next_message


async def _until_it_takes_more(transport: Any) -> None:
    """Twisted tells only its own HTTP channel when the buffer has drained, so this polls."""
    pause = 0.0
    while transport and transport.connected and transport.producerPaused:
        await asyncio.sleep(pause)
        pause = min(2 * pause + 0.001, _LONGEST_PAUSE_SECONDS)
