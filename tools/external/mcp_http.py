"""Reaching an MCP server by its URL, and saying why it turned Helix away."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from tools.core.text import some
from tools.external.mcp import Server


class Remote:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.refusal = ""  # why it refused the latest request, which the library does not say

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        hooks = {"response": [self._note_refusal]}
        http = httpx2.AsyncClient(headers=self.server.variables, timeout=None, event_hooks=hooks)
        async with http, streamable_http_client(self.server.url, http_client=http) as streams:
            yield streams

    async def _note_refusal(self, response: Any) -> None:
        request, status = response.request, response.status_code
        message = json.loads(await request.aread()) if request.method == "POST" else {}
        if "id" not in message or "method" not in message:
            return  # a refused notification or reply does not mean that a call has not begun
        challenge = response.headers.get("www-authenticate", "")
        self.refusal = _refusal(self.server, status, challenge) if status in (401, 403) else ""


def _refusal(server: Server, status: int, challenge: str) -> str:
    address = urlsplit(server.url)
    sent = [f"the header {name}" for name in server.variables]
    if address.username or address.query:
        sent.append("what its URL holds")
    if not sent:
        problem = f"asks for credentials (HTTP {status}), and none were sent."
    elif status == 401:
        problem = f"refused the credentials (HTTP 401). Helix sent {some(sent)}."
    else:
        problem = (
            f"refused the credentials (HTTP 403). Helix sent {some(sent)}, "
            "which may lack a permission."
        )
    sentences = [
        f"The MCP server {server.name} {problem}",
        "An admin sets them on the Extensions page, in the server's Variables, such as "
        "Authorization=Bearer TOKEN.",
    ]
    if "resource_metadata" in challenge.lower():
        sentences.append(
            "The server asks for an OAuth sign-in, which Helix does not do. Use an access token "
            "or an API key from its provider."
        )
    return " ".join(sentences)
