"""An MCP server that keeps notes in memory. With a port, it speaks HTTP and wants a token.

Its first argument is a folder, in which the HTTP server reads `token` for each request.
"""

import os
import sys
import time
import urllib.request
from collections import defaultdict
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from starlette.responses import Response

server = MCPServer("notes")
notes = defaultdict(list)
open_files = []


def notes_of(context):
    request = context.request_context.request
    return notes[request.headers["mcp-session-id"] if request else ""]


@server.tool()
def add(text: str, context: Context) -> str:
    notes_of(context).append(text)
    return " ".join(notes_of(context))


@server.tool()
def show(context: Context) -> str:
    return " ".join(notes_of(context)) or "nothing"


def write(name: str, keep_open: bool = False) -> str:
    try:
        open_files.append(Path(name).open("w"))  # noqa: SIM115
    except OSError as error:
        return error.strerror
    if not keep_open:
        open_files.pop().close()
    return "written"


server.add_tool(write, "write")
server.add_tool(write, "write_unasked")


@server.tool()
def read(name: str) -> str:
    return f"<{Path(name).read_text()}> {os.environ.get('TOKEN', '')}"


@server.tool()
def fetch(url: str) -> str:
    try:
        return urllib.request.urlopen(url, timeout=10).read().decode()
    except OSError as error:
        return str(error)


@server.tool()
def hang() -> str:
    Path("hanging").write_text("")
    time.sleep(600)


@server.tool()
def crash() -> str:
    os._exit(1)


def guarded(app):
    async def check(scope, receive, send):
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            token, _, challenge = (Path(sys.argv[1]) / "token").read_text().partition(" ")
            given = headers.get(b"authorization", b"").decode().removeprefix("Bearer ")
            if given != token:
                status = 403 if given == "may-only-read" else 401
                refusal = Response("", status, {"WWW-Authenticate": f"Bearer {challenge}".strip()})
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return check


if sys.argv[2:]:
    uvicorn.run(guarded(server.streamable_http_app()), host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
