"""Asking a keeper about a draft's background processes."""

import socket
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from runs.data import storage
from runs.keeper import protocol, remote
from runs.keeper.protocol import Request
from runs.models import Lease
from tools.background import Launch, ProcessState, SharedLoopback
from tools.core.errors import ToolError

_ANSWER_SECONDS = 60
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

    def start(self, launch: Launch) -> None:
        self._ask(Request(action="start", draft=self.draft, launch=launch))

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


def for_a_driver(lease_id: str, draft_id: str) -> Client:
    """A run with processes is driven only by their keeper's worker, so that is whom it asks."""
    return Client(_cluster_of(lease_id), draft_id)


@lru_cache(maxsize=16)
def _cluster_of(lease_id: str) -> str:
    return Lease.objects.filter(pk=lease_id).values_list("cluster", flat=True).first() or ""
