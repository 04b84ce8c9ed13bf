"""Replacing the text that an edit names, or saying why that cannot be done."""

import re
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from tools.builtin.files import notebooks
from tools.builtin.files.notebooks import Notebook
from tools.context import Context
from tools.core.encoding import TextFile
from tools.core.errors import ToolError
from tools.core.text import count, some

_LINE_ENDING = re.compile(r"\r?\n")
_LINE_NUMBER = re.compile(r"^ *\d+(\t|$)", re.MULTILINE)
_MOST_COUNTED = 20


@dataclass(frozen=True)
class Edit:
    context: Context
    name: str  # of the file
    old: str
    new: str
    everywhere: bool

    def made_in(self, text: str) -> tuple[str, int]:
        """The edited text, and the number of replacements. Raises ToolError."""
        notebook = notebooks.parse(self.name, text) if self.context.for_a_model else None
        return self._in_notebook(notebook) if notebook else self._in_text(text)

    def _in_text(self, text: str) -> tuple[str, int]:
        plain = _plain(text)
        found = self._starts_in(plain)
        if not found:
            raise self._not_found(text)
        numbers = [str(plain.count("\n", 0, start) + 1) for start in found]
        self._require_one(len(found), f"at lines {some(numbers)}")
        return self._replace(text)

    def _in_notebook(self, notebook: Notebook) -> tuple[str, int]:
        """Edit the cells' text. What no cell has, such as the kernel's name, is edited as JSON."""
        sources = notebook.sources
        found = [index for index, text in enumerate(sources) for _ in self._starts_in(_plain(text))]
        if found:
            cells = sorted(set(found))
            self._require_one(len(found), f"in cells {some([str(each + 1) for each in cells])}")
            edited = {index: self._replace(sources[index]) for index in cells}
            text = notebook.with_sources({index: text for index, (text, _) in edited.items()})
            return text, sum(times for _, times in edited.values())
        if not self._starts_in(_plain(notebook.text)):
            shown = notebook.as_cells(self.context.redactor.redact)
            raise self._not_found(shown, "It has to lie within one cell. ")
        text, times = self._in_text(notebook.text)
        if notebooks.parse(self.name, text) is None:
            raise ToolError(f"`old` is in no cell, and this edit would break {self.name}'s JSON.")
        return text, times

    def _starts_in(self, plain: str) -> list[int]:
        """Where the first matches begin. They may overlap."""
        found: list[int] = []
        start, wanted = -1, _plain(self.old)
        while len(found) < _MOST_COUNTED and (start := plain.find(wanted, start + 1)) >= 0:
            found.append(start)
        return found

    def _replace(self, text: str) -> tuple[str, int]:
        """Replace every match, whichever line endings it has. An edited line keeps its own."""
        wanted = _plain(self.old)
        between = _plain(text).split(wanted)[:-1]
        usual, pieces, done = TextFile(text).newline, [], 0
        ending = _LINE_ENDING.search(text)
        for kept in between:
            self.context.checkpoint()
            start = _end_of(kept, text, done)
            if ending and ending.start() < start:
                ending = _LINE_ENDING.search(text, start)
            pieces += [text[done:start], _LINE_ENDING.sub(ending[0] if ending else usual, self.new)]
            done = _end_of(wanted, text, start)
        return "".join([*pieces, text[done:]]), len(between)

    def _require_one(self, times: int, where: str) -> None:
        if times > 1 and not self.everywhere:
            raise ToolError(
                f"`old` occurs {count(times, 'time')} in {self.name}, {where}. Include more of "
                "the text around it, so that it matches once, or set all: true to replace each."
            )

    def _not_found(self, text: str, advice: str = "") -> ToolError:
        shown, old = _plain(self.context.redactor.redact(text)), _plain(self.old)
        bare = _LINE_NUMBER.sub("", old)
        if bare != old and bare.strip() and bare in shown:
            return ToolError(
                f"`old` does not occur in {self.name}, because it has read_file's line numbers in "
                "it. Leave each number and the tab after it out of `old` and `new`."
            )
        nearest = _nearest(shown, old.split("\n"))
        return ToolError(f"`old` does not occur in {self.name}. {advice}{nearest}")


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n")


def _end_of(piece: str, text: str, start: int) -> int:
    """Where a piece that begins at `start` ends in `text`, which may have CRLF for its LF."""
    *whole_lines, last = piece.split("\n")
    for _ in whole_lines:
        start = text.index("\n", start) + 1
    return start + len(last)


def _nearest(text: str, wanted: list[str]) -> str:
    lines = text.split("\n")
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    stripped = [line.strip()[:300] for line in lines[:20_000]]
    close = process.extractOne(
        wanted[anchor].strip()[:300], stripped, scorer=fuzz.ratio, score_cutoff=40
    )
    if not close:
        return "Nothing in it is similar. Read the file again."
    first = max(stripped.index(close[0]) - anchor, 0)
    passage = "\n".join(line[:500] for line in lines[first : first + min(len(wanted), 40)])
    return f"The nearest text is at line {first + 1}:\n{passage}"
