"""Unified diffs."""

import difflib
from collections.abc import Iterator

_CONTEXT = 3
# Matching takes quadratic time at worst. Past this, the differing middle is shown as replaced.
_MOST_MATCHED_LINES = 10_000


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = _lines(old), _lines(new)
    hunks = "".join(_hunks(before, after))
    return f"--- {old_name}\n+++ {new_name}\n{hunks}" if hunks else ""


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which also splits at form feeds and other characters that git does not.
    lines = [line + "\n" for line in text.split("\n")]
    last = lines.pop().removesuffix("\n")
    return [*lines, last + "\n\\ No newline at end of file\n"] if last else lines


class _Matcher(difflib.SequenceMatcher[str]):
    """Matches only what lies between the common beginning and the common end."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        self.head = _common(before, after)
        self.tail = _common(before[self.head :][::-1], after[self.head :][::-1])
        self.ends = len(before) - self.tail, len(after) - self.tail
        middles = before[self.head : self.ends[0]], after[self.head : self.ends[1]]
        small = max(map(len, middles)) <= _MOST_MATCHED_LINES
        super().__init__(None, *(middles if small else ([], [])))

    def get_matching_blocks(self) -> list[difflib.Match]:
        head, (old_end, new_end) = self.head, self.ends
        inner = super().get_matching_blocks()[:-1]
        return [
            difflib.Match(0, 0, head),
            *(difflib.Match(a + head, b + head, length) for a, b, length in inner),
            difflib.Match(old_end, new_end, self.tail),
            difflib.Match(old_end + self.tail, new_end + self.tail, 0),
        ]


def _common(one: list[str], other: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _hunks(before: list[str], after: list[str]) -> Iterator[str]:
    for group in _Matcher(before, after).get_grouped_opcodes(_CONTEXT):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            sign = " " if tag == "equal" else "-"
            yield from (sign + line for line in before[old_start:old_end])
            if tag != "equal":
                yield from ("+" + line for line in after[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
