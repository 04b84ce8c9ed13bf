"""Unified diffs, in a time that grows in step with the length of the texts."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

from rapidfuzz.distance import Indel

from tools.core.allowance import Checkpoint, never_stop

CONTEXT = 3  # unchanged lines that are shown around an edit
# Finding the fewest edits takes quadratic time, during which no other thread runs. So longer texts
# are matched this many lines at a time, which takes some 20 ms.
_WINDOW = 10_000
_NEW_START = re.compile(r"@@ -\S+ \+(\d+)")


@dataclass(slots=True)
class _Edit:
    """The old lines in one range give way to the new lines in another."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified(
    old: str,
    new: str,
    old_name: str,
    new_name: str,
    checkpoint: Checkpoint = never_stop,
    around: int = CONTEXT,
) -> str:
    """`checkpoint` is called as the work goes on, and can end it by raising."""
    before, after = _lines(old), _lines(new)
    hunks = StringIO()
    for edits in _nearby(_edits(before, after, checkpoint), around):
        checkpoint()
        hunks.writelines(_hunk(edits, before, after, around))
    return f"--- {old_name}\n+++ {new_name}\n{hunks.getvalue()}" if hunks.tell() else ""


def new_lines(diff: str) -> dict[int, str]:
    """The lines of the new text that a unified diff shows, by their numbers."""
    lines, number = {}, 0
    for row in diff.split("\n")[2:]:
        if header := _NEW_START.match(row):
            number = int(header[1])
        elif row[:1] in (" ", "+"):
            lines[number] = row[1:].removesuffix("\r")
            number += 1
    return lines


def _lines(text: str) -> list[str]:
    seen: dict[str, str] = {}  # equal lines share their memory
    # Not `splitlines`, which also splits at form feeds and other characters that git does not.
    lines = [seen.setdefault(line, line) for line in StringIO(text)]
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n\\ No newline at end of file\n"
    return lines


def _edits(before: list[str], after: list[str], checkpoint: Checkpoint) -> Iterator[_Edit]:
    """The edits, which are the ranges between the lines that both texts keep."""
    head = _common_start(before, after)
    tail = _common_start(before[head:][::-1], after[head:][::-1])
    old_end, new_end = len(before) - tail, len(after) - tail
    old_next = new_next = head
    for old_at, new_at in _kept_lines(before[head:old_end], after[head:new_end], checkpoint):
        old_at, new_at = old_at + head, new_at + head
        if old_at > old_next or new_at > new_next:
            yield _Edit(old_next, old_at, new_next, new_at)
        old_next, new_next = old_at + 1, new_at + 1
    if old_end > old_next or new_end > new_next:
        yield _Edit(old_next, old_end, new_next, new_end)


def _common_start(one: list[str], other: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _kept_lines(
    before: list[str], after: list[str], checkpoint: Checkpoint
) -> Iterator[tuple[int, int]]:
    """The place of each kept line in both texts."""
    # A line that only one side has cannot be kept, so it is left out, and that removes most changed
    # lines. The rest are numbered, because rapidfuzz takes lines with the same hash for equal.
    numbers = {line: number for number, line in enumerate(set(before).intersection(after))}
    old_places = array("l", (at for at, line in enumerate(before) if line in numbers))
    new_places = array("l", (at for at, line in enumerate(after) if line in numbers))
    old = [numbers[before[at]] for at in old_places]
    new = [numbers[after[at]] for at in new_places]
    for old_at, new_at, length in _matching_blocks(old, new, checkpoint):
        old_block = old_places[old_at : old_at + length]
        yield from zip(old_block, new_places[new_at : new_at + length], strict=True)


def _matching_blocks(
    old: list[int], new: list[int], checkpoint: Checkpoint
) -> Iterator[tuple[int, int, int]]:
    """Where each run of equal items starts in both lists, and its length."""
    old_start = new_start = 0
    while old_start < len(old) and new_start < len(new):
        checkpoint()
        old_end, new_end = old_start + _WINDOW, new_start + _WINDOW
        opcodes = Indel.opcodes(old[old_start:old_end], new[new_start:new_end])
        blocks = [block for block in opcodes.as_matching_blocks() if block.size]
        is_last = old_end >= len(old) and new_end >= len(new)
        if blocks and not is_last:
            # The second half of a window is matched again, together with what follows it.
            blocks = [block for block in blocks if block.a + block.b < _WINDOW] or blocks[:1]
            last = blocks[-1]
            old_end, new_end = old_start + last.a + last.size, new_start + last.b + last.size
        yield from ((old_start + block.a, new_start + block.b, block.size) for block in blocks)
        old_start, new_start = old_end, new_end


def _nearby(edits: Iterator[_Edit], around: int) -> Iterator[list[_Edit]]:
    """Groups the edits whose lines of context would touch."""
    group: list[_Edit] = []
    for edit in edits:
        if group and edit.old_start - group[-1].old_end > 2 * around:
            yield group
            group = []
        group.append(edit)
    if group:
        yield group


def _hunk(edits: list[_Edit], before: list[str], after: list[str], around: int) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    above, below = min(around, first.old_start), min(around, len(before) - last.old_end)
    old_span = _span(first.old_start - above, last.old_end + below)
    new_span = _span(first.new_start - above, last.new_end + below)
    yield f"@@ -{old_span} +{new_span} @@\n"
    shown = first.old_start - above
    for edit in edits:
        yield from (" " + line for line in before[shown : edit.old_start])
        yield from ("-" + line for line in before[edit.old_start : edit.old_end])
        yield from ("+" + line for line in after[edit.new_start : edit.new_end])
        shown = edit.old_end
    yield from (" " + line for line in before[shown : shown + below])


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
