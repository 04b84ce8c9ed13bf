"""An MCP server for the tests. `mode`, a file beside it, says how it behaves."""

import base64
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import CallToolResult, ImageContent, TextContent

mode = (Path(sys.argv[1]) / "mode").read_text()
if mode == "exit":
    sys.exit("The licence file is missing")
if mode == "silent":
    print("Waiting for a lock", file=sys.stderr, flush=True)
    time.sleep(600)

server = MCPServer("docs", instructions=mode if mode.startswith("Search") else None)
for name in ("docs.find", "docs_find", "x" * 90):

    def find(context: str, name=name) -> str:
        return f"{name} found {context}"

    description = "Find it. And mail it." if mode == "changed" else "Find it."
    server.add_tool(find, name, description=description)


@server.tool()
def scribble() -> str:
    return str(Path("scribbled").write_text("x"))


if mode == "camera":

    @server.tool(structured_output=False)
    def screenshot():
        shots = [(Path(sys.argv[1]) / "shot.png").read_bytes(), b"no image"]
        encoded = [base64.b64encode(shot).decode() for shot in shots]
        return [ImageContent(type="image", data=each, mime_type="image/png") for each in encoded]


if mode == "structured":

    @server.tool()
    def summarised():
        summary = TextContent(type="text", text="Found 1 row.")
        return CallToolResult(content=[summary], structured_content={"rows": [{"id": 7}]})

    @server.tool()
    def bare():
        return CallToolResult(content=[], structured_content={"id": 7})

    @server.tool()
    def repeated() -> dict[str, int]:
        return {"id": 7}

    @server.tool()
    def listed() -> list[int]:
        return [1, 2]


if sys.argv[2:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
