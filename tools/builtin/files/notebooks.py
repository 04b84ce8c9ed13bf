"""Jupyter notebooks: showing one as its cells, and changing a cell and no other byte."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from tools.core.text import from_terminal, head_and_tail, storable

_LONGEST_OUTPUT = 2000
_HEADING = "[A notebook, shown as cells. edit_file changes the text within a cell.]"
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

_Text = str | list[str]  # a notebook may store any text as a list of its lines


class _Output(BaseModel):
    text: _Text = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []

    def shown(self) -> str:
        error = "\n".join(self.traceback) or (f"{self.ename}: {self.evalue}" if self.ename else "")
        plain = self.data.get("text/plain", "")
        text = "".join(self.text) or error
        text = text or ("".join(map(str, plain)) if isinstance(plain, list) else str(plain))
        text = from_terminal(storable(text).encode()).rstrip("\n")
        others = [f"[{kind}, not shown]" for kind in self.data if kind != "text/plain"]
        return "\n".join(filter(None, [text, *others]))


class _Cell(BaseModel):
    cell_type: str
    source: _Text
    outputs: list[_Output] = []


class _Contents(BaseModel):
    cells: list[_Cell]


@dataclass(frozen=True)
class Notebook:
    text: str  # the JSON, as it is stored
    cells: list[_Cell]

    @property
    def sources(self) -> list[str]:
        return ["".join(cell.source) for cell in self.cells]

    def as_cells(self, redact: Callable[[str], str]) -> str:
        """Outputs are redacted before they are cut, as half a secret would not be recognised."""
        lines = [_HEADING]
        for number, cell in enumerate(self.cells, 1):
            lines += [f"[Cell {number}: {cell.cell_type}]", "".join(cell.source).removesuffix("\n")]
            if output := "\n".join(filter(None, (each.shown() for each in cell.outputs))):
                kept = head_and_tail(redact(output), _LONGEST_OUTPUT)
                lines += [f"[Output of cell {number}]", kept]
        return "\n".join(lines).replace("\r\n", "\n") + "\n"

    def with_sources(self, sources: Mapping[int, str]) -> str:
        """The JSON, with new text in the cells that have these indexes."""
        text = self.text
        cells = list(_values(text, _member(text, text.index("{"), "cells")[0]))
        for index in sorted(sources, reverse=True):
            start, end = _member(text, cells[index][0], "source")
            stored = _stored_like(text[start:end], sources[index], escaped=self._escapes_unicode)
            text = text[:start] + stored + text[end:]
        return text

    @cached_property
    def _escapes_unicode(self) -> bool:
        return self.text.isascii() and not "".join(self.sources).isascii()


def parse(name: str, text: str) -> Notebook | None:
    """None if the file is no notebook, or a broken one. It is then text like any other."""
    if not name.lower().endswith(".ipynb"):
        return None
    try:
        return Notebook(text, _Contents.model_validate(json.loads(text)).cells)
    except (ValueError, RecursionError):
        return None


def _values(text: str, opening: int) -> Iterator[tuple[int, int]]:
    """The spans of what a JSON array holds, or of an object's keys and values in turn."""
    end = opening + 1
    while (gap := _SEPARATORS.match(text, end)) and text[gap.end()] not in "]}":
        end = _DECODER.raw_decode(text, gap.end())[1]
        yield gap.end(), end


def _member(text: str, opening: int, key: str) -> tuple[int, int]:
    spans = list(_values(text, opening))
    keys = (json.loads(text[start:end]) for start, end in spans[::2])
    return dict(zip(keys, spans[1::2], strict=True))[key]


def _stored_like(old: str, source: str, *, escaped: bool) -> str:
    """The source as JSON, in the form and with the indentation that the old source had."""
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escaped)
    lines = [json.dumps(line, ensure_ascii=escaped) for line in re.findall(r".*\n|.+", source)]
    inside = old[1:-1]
    before, after = inside.removesuffix(inside.lstrip()), inside.removeprefix(inside.rstrip())
    return f"[{before}{f',{before}'.join(lines)}{after}]" if lines else "[]"
