"""What a review adds to the viewer: notes on lines, and the choice of files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from runs.services.runs.notes import quote_of
from runs.services.runs.picks import Selection
from tools.changes.diff import new_lines


@dataclass(frozen=True)
class Note:
    path: str
    line: int
    text: str
    quote: str | None = None  # the line as it was shown. A note that was sent has none
    id: str = ""  # empty once it was sent
    author: str = ""


@dataclass(frozen=True)
class Remarks:
    card_id: str
    csrf_token: str
    notes: Sequence[Note]
    selection: Selection | None  # None for changes from which no files are picked
    is_open: bool  # the reader can add notes

    @property
    def can_pick(self) -> bool:
        return self.is_open and self.selection is not None and not self.selection.settled_by

    def leaves_out(self, path: str) -> bool:
        return self.selection is not None and not self.selection.takes(path)

    @cached_property
    def _by_path(self) -> dict[str, list[Note]]:
        by_path = defaultdict(list)
        for note in self.notes:
            by_path[note.path].append(note)
        return by_path

    def on(self, path: str) -> list[Note]:
        return self._by_path.get(path, [])

    def placed(self, path: str, diff: str) -> dict[int, list[Note]]:
        """The file's notes by the line that each goes under. Those with no such line are at 0.

        A note follows its line if that has moved, unless several lines now read the same.
        """
        placed = defaultdict(list)
        lines = {n: quote_of(text) for n, text in new_lines(diff).items()} if self.on(path) else {}
        for note in self.on(path):
            if note.line in lines and note.quote in (None, lines[note.line]):
                placed[note.line].append(note)
            else:
                same = [number for number, text in lines.items() if text == note.quote]
                placed[same[0] if len(same) == 1 and note.quote else 0].append(note)
        return placed
