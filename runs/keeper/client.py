"""Asking a keeper about a draft's background processes, and having it call an MCP tool."""

import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from runs.data import storage
from runs.keeper import protocol, remote
from runs.keeper.protocol import Hosting, McpCall, Request
from runs.models import Lease
from tools.background import Launch, ProcessState, SharedLoopback
from tools.core.errors import Interrupted, ToolError
from tools.external.mcp import Answer
from tools.hosted.news import Heard, Instructions
from tools.sandbox.process import TICK_SECONDS

_ANSWER_SECONDS = 60
_ANSWER = TypeAdapter(Answer)
_STATE = TypeAdapter(ProcessState)
_LOOPBACK: TypeAdapter[SharedLoopback | None] = TypeAdapter(SharedLoopback | None)


class NoKeeper(ToolError):
    pass


@dataclass(frozen=True)
class Client:
    """It implements `tools.background.Processes`, and does not use the database."""

    keeper: str
    draft: str
    address: str = ""  # of a keeper on another machine, which answers only `connect`

    def answers(self) -> bool:
        try:
            self.was_started("")
        except ToolError:
            return False
        return True

    def shared_loopback(self) -> SharedLoopback | None:
        try:
            return _LOOPBACK.validate_python(
                self._ask(Request(action="loopback", draft=self.draft))
            )
        except NoKeeper:
            return None

    def connect(self, port: int) -> socket.socket | None:
        try:
            return self.reach(port)
        except NoKeeper:
            return None

    def reach(self, port: int) -> socket.socket | None:
        """Return None if no process listens on the port. Raises NoKeeper."""
        connection, is_open = self._open(Request(action="connect", draft=self.draft, port=port))
        if not is_open:
            connection.close()
            return None
        connection.settimeout(None)
        return connection

    def scratch_for(self, key: str) -> Path:
        return storage.scratch_folder(key)

    def was_started(self, key: str) -> bool:
        return bool(self._ask(Request(action="was_started", draft=self.draft, name=key)))

    def start(self, launch: Launch, hosting: Hosting | None = None) -> None:
        self._ask(Request(action="start", draft=self.draft, launch=launch, hosting=hosting))

    def listen(self, key: str, told: Instructions) -> Heard:
        """Instruct a hosted agent, and wait a moment for its news."""
        asked = Request(action="listen", draft=self.draft, name=key, instructions=told)
        return Heard.model_validate(self._ask(asked))

    def read(self, name: str) -> ProcessState:
        return _STATE.validate_python(
            self._ask(Request(action="read", draft=self.draft, name=name))
        )

    def stop(self, name: str) -> ProcessState:
        return _STATE.validate_python(
            self._ask(Request(action="stop", draft=self.draft, name=name))
        )

    def _ask(self, request: Request) -> Any:
        connection, answer = self._open(request)
        connection.close()
        return answer

    def _open(self, request: Request) -> tuple[socket.socket, Any]:
        connection = socket.socket(
            remote.family_of(self.address) if self.address else socket.AF_UNIX
        )
        try:
            if self.address:
                remote.send_request(connection, self.address, request)
            else:
                connection.settimeout(_ANSWER_SECONDS)
                connection.connect(str(protocol.socket_of(self.keeper)))
                protocol.send(connection, request.model_dump(mode="json"))
            reply = protocol.receive(connection)
        except (OSError, ValueError) as error:
            connection.close()
            raise NoKeeper(f"The keeper of background processes does not answer: {error}") from None
        if "error" in reply:
            connection.close()
            raise ToolError(reply["error"])
        return connection, reply["answer"]


def call_mcp_tool(keeper: str, call: McpCall, checkpoint: Callable[[], None]) -> Answer:
    """Have a keeper make the call. When this returns, the server is no longer at work on it."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_SECONDS)
        try:
            connection.connect(str(protocol.socket_of(keeper)))
            protocol.send(connection, Request(action="call", call=call).model_dump(mode="json"))
        except OSError as error:
            return Answer(f"The keeper of MCP sessions does not answer: {error}")
        stopped = _wait_for_reply(connection, checkpoint)
        try:
            reply = protocol.receive(connection)
        except (OSError, ValueError):
            return Answer(stopped or "Helix stopped while this call was running.", interrupted=True)
    if "error" in reply:
        return Answer(stopped or reply["error"])
    answer = _ANSWER.validate_python(reply["answer"])
    return replace(answer, output=stopped) if answer.output == protocol.HUNG_UP else answer


def _wait_for_reply(connection: socket.socket, checkpoint: Callable[[], None]) -> str:
    """If the call has to stop first, tell the keeper, and return why."""
    try:
        while not protocol.is_readable(connection, TICK_SECONDS):
            checkpoint()
    except Interrupted as error:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
        return str(error)
    return ""


def for_a_driver(lease_id: str, draft_id: str) -> Client:
    """A run with processes is driven only by their keeper's worker, so that is whom it asks."""
    return Client(keeper_of(lease_id), draft_id)


@lru_cache(maxsize=16)
def keeper_of(lease_id: str) -> str:
    return Lease.objects.filter(pk=lease_id).values_list("cluster", flat=True).first() or ""
