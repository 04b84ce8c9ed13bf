"""What is said on a keeper's socket: one line of JSON each way, on a connection of its own.

After `connect` has been answered with true, the connection leads to the process's port. A `call`
is stopped as soon as its driver hangs up, or closes its sending half to wait for the answer.
"""

import json
import selectors
import socket
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from runs.wakeups import wakeups
from tools.background import Launch
from tools.hosted.news import Instructions

HUNG_UP = "Its driver no longer waits for this call."


class McpCall(BaseModel):
    run: str
    key: str  # the same for every attempt at one call
    server: str  # its id
    tool: str  # by the server's own name for it
    digest: str  # of the description that was granted
    args: dict[str, Any]
    writes: bool  # whether it may change the workspace
    reach: tuple[str, ...] | None  # the hosts on which its verdict was given


class Hosting(BaseModel):
    """What makes a process a hosted agent."""

    run: str
    model: str  # the name of a saved one
    key: str  # the token that the agent has in place of the model's key
    pipes: Path
    folder: str  # the draft, as the agent sees it
    earlier_session: str = ""


class Request(BaseModel):
    action: Literal["loopback", "connect", "was_started", "start", "read", "stop", "call", "listen"]
    draft: str = ""
    name: str = ""  # of a process. For `was_started` and `listen`, the key of its call
    port: int = 0
    launch: Launch | None = None
    hosting: Hosting | None = None
    instructions: Instructions | None = None
    call: McpCall | None = None


def socket_of(keeper: str) -> Path:
    """Only Helix's own user can open it, and no sandbox sees its folder."""
    return wakeups.folder_for_sockets() / f"k-{keeper}"


def send(connection: socket.socket, message: Any) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def is_readable(connection: socket.socket, seconds: float = 0) -> bool:
    """Whether the other side has sent something, or has closed its half."""
    with selectors.PollSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(seconds))


def receive(connection: socket.socket, longest: int | None = None) -> Any:
    """Read one line and no more, as other bytes may follow it. Raises OSError or ValueError."""
    line = bytearray()
    while not line.endswith(b"\n"):
        if not (waiting := connection.recv(1 << 16, socket.MSG_PEEK)):
            raise ConnectionResetError("The other side has closed the connection.")
        if longest and len(line) > longest:
            raise ValueError("The line is too long.")
        line += connection.recv(waiting.find(b"\n") + 1 or len(waiting))
    return json.loads(line)
