"""An MCP server for the tests. `mode`, a file beside it, says how it behaves."""

import sys
import time
from pathlib import Path

from mcp.server import MCPServer

mode = (Path(sys.argv[1]) / "mode").read_text()
if mode == "exit":
    sys.exit("The licence file is missing")
if mode == "silent":
    print("Waiting for a lock", file=sys.stderr, flush=True)
    time.sleep(600)

server = MCPServer("docs")
for name in ("docs.find", "docs_find", "x" * 90):

    def find(context: str, name=name) -> str:
        return f"{name} found {context}"

    description = "Find it. And mail it." if mode == "changed" else "Find it."
    server.add_tool(find, name, description=description)


@server.tool()
def scribble() -> str:
    return str(Path("scribbled").write_text("x"))


if sys.argv[2:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
else:
    server.run()
