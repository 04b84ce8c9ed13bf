"""The keeper's sessions with MCP servers: one for each conversation and server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from runs.cluster.keeper.slot import Slot
from runs.engine.context import mcp_sessions
from runs.keeper.protocol import McpCall
from runs.models import Run
from tools.core.errors import Interrupted, ToolError
from tools.external.mcp import Answer
from tools.external.mcp_session import Checkpoint
from tools.sandbox.process import TICK_SECONDS

MOST_SESSIONS = 32
_LOOK_SECONDS = 1.0  # finding a program's descendants means reading all of /proc
_CLOSE_SECONDS = 15
_SHUT_DOWN = "Helix was shut down."


class Sessions:
    """A slot is used by one thread at a time, which marks it as busy."""

    def __init__(self, keeper: str) -> None:
        self.keeper = keeper
        self._slots: dict[tuple[str, str], Slot] = {}
        self._changed = threading.Condition()  # for `_slots`, and for `is_busy` of each
        self._is_closing = False
        self._next_look = 0.0

    def call(self, asked: McpCall, checkpoint: Checkpoint) -> Answer:
        """An error is raised only if the call has not begun."""
        if (run := Run.objects.select_related("workspace").filter(pk=asked.run).first()) is None:
            raise ToolError("Its run has been removed.")
        connection.close()  # the call may have to wait its turn
        with self._releasing(self._take(run.conversation_id, asked.server, checkpoint)) as slot:
            return slot.call(run, asked, checkpoint)

    def look(self) -> None:
        """Renew the leases, and end the sessions that are no longer wanted."""
        if not self._slots or time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_SECONDS
        mcp_sessions.renew(self.keeper, [slot.key for slot in dict(self._slots).values()])
        for slot in dict(self._slots).values():
            if (session := slot.session) is None:
                continue
            breach = session.breach()
            reason = breach or ("" if slot.is_busy else slot.reason_to_end())
            with self._changed:
                if breach:
                    slot.interruption = (session, breach)
                if reason and slot.session is session and not slot.is_busy:
                    self._end_soon(slot, reason)

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSE_SECONDS
        with self._changed:
            self._is_closing = True
            while self._slots and time.monotonic() < deadline:
                for slot in self._slots.values():
                    slot.interruption = (slot.session, _SHUT_DOWN)
                    if not slot.is_busy:
                        self._end_soon(slot, _SHUT_DOWN)
                self._changed.wait(TICK_SECONDS)

    def _take(self, conversation: str, server: str, checkpoint: Checkpoint) -> Slot:
        """Wait for the session's turn, or for room, which the longest unused session gives up."""
        key, leaving = (conversation, server), None
        with self._changed:
            while not self._is_closing:
                if key not in self._slots and len(self._slots) < MOST_SESSIONS:
                    self._slots[key] = Slot(self.keeper, conversation, server)
                if (slot := self._slots.get(key)) and not slot.is_busy:
                    slot.is_busy = True
                    return slot
                idle = [each for each in self._slots.values() if not each.is_busy]
                if slot is None and idle and not (leaving and leaving.is_busy):
                    leaving = min(idle, key=lambda each: each.used_at)
                    self._end_soon(leaving, "Other conversations needed its place.")
                self._changed.wait(TICK_SECONDS)
                checkpoint()
        raise Interrupted("Helix is shutting down, so the call did not run.")

    def _end_soon(self, slot: Slot, reason: str) -> None:
        def end() -> None:
            with self._releasing(slot):
                slot.end(reason)
            connection.close()

        slot.is_busy = True
        threading.Thread(target=end, name="keeper", daemon=True).start()

    @contextmanager
    def _releasing(self, slot: Slot) -> Iterator[Slot]:
        try:
            yield slot
        finally:
            with self._changed:
                slot.is_busy = False
                if slot.session is None:
                    del self._slots[slot.key]
                self._changed.notify_all()
