"""What a tool can ask of the keeper, which owns a draft's background processes."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tools.network.permits import Reach
from tools.sandbox.base import Namespaces, Spec
from tools.sandbox.limits import Limits


@dataclass(frozen=True)
class Launch:
    """All that starting a process takes. The keeper adds the network."""

    key: str  # of the call. Only one process is ever started for it
    name: str
    command: str
    spec: Spec
    reach: Reach | None  # None if it stays offline
    limits: Limits
    redacted: Mapping[str, str]  # secret values, each with its label


@dataclass(frozen=True)
class ProcessState:
    name: str
    is_running: bool
    summary: str  # a sentence on how it is, or how it ended
    output: str  # its last lines
    exit_code: int | None
    ports: tuple[int, ...]  # those that it listens on
    hosts: Mapping[str, bool]  # each that it tried to reach, and whether it was allowed


@dataclass(frozen=True)
class SharedLoopback:
    namespaces: Namespaces
    ports: tuple[int, ...]  # those that processes listen on
    names: tuple[str, ...]  # of the processes


class Processes(Protocol):
    """The background processes of one draft. The methods raise ToolError."""

    def shared_loopback(self) -> SharedLoopback | None:
        """Return None if no process is running."""

    def connect(self, port: int) -> socket.socket | None:
        """Return None if no process listens on that port."""

    def scratch_for(self, key: str) -> Path:
        """A folder for the process's own /tmp and HOME, which is removed when it ends."""

    def was_started(self, key: str) -> bool: ...

    def start(self, launch: Launch) -> None: ...

    def read(self, name: str) -> ProcessState: ...

    def stop(self, name: str) -> ProcessState: ...
