"""The pipes on which a hosted agent speaks ACP. Its standard error goes to its log instead."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.core.text import is_too_deep
from tools.core.tree import remove
from tools.hosted.mailbox import Mailbox
from tools.sandbox.base import Bind
from tools.sandbox.process import bash

LONGEST_MESSAGE = 32_000_000
_INSIDE = Path("/run/helix-agent")


@dataclass(frozen=True)
class Pipes:
    folder: Path

    def make(self) -> Bind:
        remove(self.folder)
        self.folder.mkdir(parents=True)
        for name in ("in", "out"):
            os.mkfifo(self.folder / name, 0o600)
        return Bind(self.folder, _INSIDE)

    @staticmethod
    def around(command: Sequence[str]) -> list[str]:
        return [bash(), "-c", f'exec "$@" <{_INSIDE}/in >{_INSIDE}/out', "bash", *command]


class Channel:
    """A transport for the ACP library. Its own takes lines of any length, and hides bad ones."""

    def __init__(
        self,
        pipes: Pipes,
        mailbox: Mailbox,
        on_message: Callable[[], None],
        on_garbage: Callable[[bytes], None],
    ) -> None:
        """Nothing is read while the mailbox is full."""
        self._folder, self._mailbox = pipes.folder, mailbox
        self._on_message, self._on_garbage = on_message, on_garbage
        self.lines_read = 0

    async def open(self) -> None:
        self._reader = asyncio.StreamReader(LONGEST_MESSAGE)
        # A pipe that is opened both ways does not wait for its other end.
        theirs, ours = (open(self._folder / name, "r+b", 0) for name in ("out", "in"))  # noqa: SIM115
        loop = asyncio.get_running_loop()
        protocol = asyncio.StreamReaderProtocol(self._reader)
        self._incoming, _ = await loop.connect_read_pipe(lambda: protocol, theirs)
        # asyncio takes a readable end for a closed pipe, so this one is opened for writing only.
        self._keeps_it_open = ours
        sending = open(self._folder / "in", "wb", 0)  # noqa: SIM115
        self._outgoing, _ = await loop.connect_write_pipe(asyncio.Protocol, sending)

    async def send(self, message: dict[str, Any]) -> None:
        # What it does not read is dropped, or it could fill the memory with our answers.
        if self._outgoing.get_write_buffer_size() < LONGEST_MESSAGE:
            self._outgoing.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while True:
            await asyncio.sleep(0)  # the last message is handled before the next is read
            while self._mailbox.is_full:
                await asyncio.sleep(0.05)
            try:
                line = await self._reader.readline()
            except ValueError:
                line = b"[A line of more than %d bytes]\n" % LONGEST_MESSAGE
            if not line:
                return None
            self.lines_read += 1
            if message := _as_message(line):
                self._on_message()
                return message
            if line.strip():
                self._on_garbage(line)

    async def close(self) -> None:
        if not self._keeps_it_open.closed:
            self._incoming.close()
            self._outgoing.abort()
            self._keeps_it_open.close()


def _as_message(line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if _is_json_rpc(message) and not is_too_deep(message) else None


def _is_json_rpc(message: object) -> bool:
    """The library can stop reading for good at a field of the wrong type."""
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and isinstance(message.get("id"), int | str | None)
        and isinstance(message.get("method", ""), str)
        and isinstance(message.get("error"), dict | None)
    )
