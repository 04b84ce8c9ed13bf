"""Telling a stuck run from a working one. These functions use no database and no clock."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

# Polling something slow is not being stuck, but it cannot go on for ever either.
WAITS_WITHOUT_PROGRESS = 20

# The parts of an output that differ each time, even if nothing else does.
_INCIDENTAL = re.compile(
    r"""\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*(Z|[+-]\d\d:?\d\d)?     # a date and time
      | \b\d{1,2}:\d\d(:\d\d)?([.,]\d+)?                            # a time of day
      | \b\d+([.,]\d+)?\ ?(ns|[uµm]?s|m|h|secs?|(milli)?seconds?|min(ute)?s?)(?![a-z])
      | \b(elapsed|time|duration|duration_ms)\W{1,3}\d+([.,]\d+)?(\ ?[a-z]+)?
      | \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b               # a UUID
      | \b0x[0-9a-f]+ | \b(?=[a-f]*\d)[0-9a-f]{8,}(\.\d+)?\b        # an address, a hash, an epoch
      | \b\d\.\d{6,}
      | (\b|_)(p?id|port|seed)\W{1,4}[\w-]{0,64}\d[\w-]*
      | /tmp/[^\s/'"]+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def mark_of(asked: str, answered: str) -> str:
    """Hash a call and its output. Results that differ only in timings and ids hash the same."""
    ends = answered if len(answered) < 40_000 else answered[:20_000] + answered[-20_000:]
    identity = f"{asked}\0{_INCIDENTAL.sub('#', ends)}"
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class ProgressRecord:
    """What has happened in a run since it last made progress."""

    idle: int = 0  # turns without progress
    waits: int = 0  # turns that called `wait` and made no progress
    nudged: bool = False
    # The turn that is under way:
    open: bool = False
    progressed: bool = False
    waited: bool = False

    def begin_turn(self, limit: int) -> "ProgressRecord":
        return replace(self, open=True, nudged=self.needs_nudge(limit))

    def end_turn(self) -> "ProgressRecord":
        if self.progressed and not self.waited:
            return ProgressRecord()
        if self.waited:
            # The next turn will check on what was waited for. Starting at -1 keeps that turn from
            # counting as idle.
            return ProgressRecord(idle=-1, waits=0 if self.progressed else self.waits + 1)
        idle = self.idle + 1 if self.open else self.idle
        return ProgressRecord(idle, self.waits, self.nudged)

    def needs_nudge(self, limit: int) -> bool:
        return self.idle >= max(limit - 2, 1) or self.waits >= WAITS_WITHOUT_PROGRESS - 2

    def is_stuck(self, limit: int) -> bool:
        return (self.nudged and self.idle >= limit) or self.waits >= WAITS_WITHOUT_PROGRESS


def cycle_in(marks: Sequence[str]) -> int:
    """The length of the shortest cycle that the sequence ends in; 0 if it ends in none."""
    for length in range(1, len(marks) // 2 + 1):
        span = min(max(2 * length, 4), len(marks))
        tail = marks[-span:]
        if tail[length:] == tail[:-length]:
            return length
    return 0
