"""Telling a hosted agent that has hung, or that does not speak ACP, from one that works."""

import time

from django.conf import settings

from runs.models.process import HUNG

_TIMES_LONGER_IN_A_CALL = 10
_SECONDS_AFTER_GARBAGE = 20  # a stray line is forgiven, if the agent soon shows that it works
_MOST_BAD_LINES = 100
_GARBAGE = "It prints text that is not the Agent Client Protocol."


class Watch:
    def __init__(self) -> None:
        self._silent_since = time.monotonic()
        self._bad_lines = 0

    def note_message(self) -> None:
        self._silent_since = time.monotonic()
        self._bad_lines = 0

    def note_garbage(self) -> None:
        self._bad_lines += 1

    def excuse(self) -> None:
        """It is waiting for Helix or for its model, so its silence means nothing."""
        self._silent_since = time.monotonic()

    def problem(self, *, in_a_call: bool) -> str:
        silence, limit = time.monotonic() - self._silent_since, settings.HELIX_AGENT_SILENCE_SECONDS
        if self._bad_lines > _MOST_BAD_LINES:
            return _GARBAGE
        if in_a_call:
            limit *= _TIMES_LONGER_IN_A_CALL
        elif self._bad_lines and silence > min(_SECONDS_AFTER_GARBAGE, limit):
            return _GARBAGE
        return f"{HUNG} for {limit:,.10g} seconds." if silence > limit else ""
