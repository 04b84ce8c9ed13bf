"""A unified diff as rows: numbered, in syntax colours, and with the changed words marked."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import groupby, pairwise, zip_longest

from django.utils.safestring import SafeString, mark_safe
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from runs.web.text import visible
from tools.changes.diff import unified
from tools.core.allowance import TooComplex, never_stop, time_limit
from tools.core.isolation import isolated
from tools.core.text import count

_HUNK = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")
_WORD = re.compile(r"\w+|\s+|.")
_LARGEST_COLOURED = 100_000
_LONGEST_COMPARED = 1000
_SECONDS_FOR_A_PAGE = 1.0
_HTML_FOR_A_PAGE = 2_000_000
_HTML_FOR_A_LISTED_CARD = 700_000  # enough for a diff of 5,000 short lines
_HTML_AROUND_A_ROW = 130
_COLOURS = (
    (token.Comment, "c"),
    (token.String, "s"),
    (token.Number, "n"),
    (token.Keyword, "k"),
    (token.Operator.Word, "k"),
    (token.Name.Tag, "k"),
    (token.Name.Function, "f"),
    (token.Name.Class, "f"),
    (token.Name.Builtin, "f"),
    (token.Name.Decorator, "f"),
)
_KINDS = {"+": "added", "-": "removed", " ": "same"}

_BLANK = '<div class="row blank"></div>'

_Rows = Callable[[str, str, bool], SafeString]


@dataclass
class _Line:
    sign: str
    text: str
    old: int | None
    new: int | None
    colours: list[str] = field(default_factory=list)  # one for each character, if any
    marked: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Layout:
    side_by_side: bool = False
    # HTML to put below a line, by its number in the new text.
    below: Mapping[int, str] = field(default_factory=dict)


_UNIFIED = Layout()


class DiffBudget:
    """The time and the room that all the diffs of one page, or of one live update, may take.

    When the time is spent, diffs are shown without colours and marks. A diff for which there is
    no room is left out. Rows are built without templates, which are too slow for a long diff.
    """

    def __init__(self, seconds: float = _SECONDS_FOR_A_PAGE, room: int = _HTML_FOR_A_PAGE) -> None:
        self.seconds = seconds  # of the processor's time
        self.room = room  # in characters of HTML

    @contextmanager
    def for_a_listed_card(self) -> Iterator[None]:
        """A card that is listed among others leaves at least half of the room to them."""
        kept_for_others = self.room - min(self.room // 2, _HTML_FOR_A_LISTED_CARD)
        self.room -= kept_for_others
        try:
            yield
        finally:
            self.room += kept_for_others

    def rows_of_diff(self, diff: str, path: str, layout: Layout = _UNIFIED) -> SafeString | None:
        """None if the diff is empty, or if there is no room for it."""
        plain_size = len(diff) + diff.count("\n") * _HTML_AROUND_A_ROW
        if not diff or plain_size > self.room:
            return None
        draw = partial(_diff_rows, layout)
        # Colours and marks about double the size.
        rows = self._rich(draw, diff, path) if 2 * plain_size <= self.room else None
        if rows is None or len(rows) > self.room:
            rows = draw(diff, path, False)
        fits = len(rows) <= self.room  # spelling out invisible characters takes more room
        self.room = max(self.room - len(rows), 0)
        return rows if fits else None

    def rows_of_replacement(self, old: str, new: str, path: str) -> SafeString | None:
        """None if there is no time to compare the two texts, or no room to show their diff."""
        if self.seconds <= 0:
            return None
        started = time.thread_time()
        try:
            diff = unified(old, new, "a", "b", time_limit(self.seconds, never_stop))
        except TooComplex:
            return None
        finally:
            self.seconds -= time.thread_time() - started
        return self.rows_of_diff(diff, path)

    def rows_of_file(self, text: str, path: str) -> SafeString:
        return self._rich(_file_rows, text, path) or _file_rows(text, path, False)

    def _rich(self, rows: _Rows, text: str, path: str) -> SafeString | None:
        """The rows with colours and marks, if there is time. Some lexers can take hours."""
        if len(text) > _LARGEST_COLOURED or self.seconds <= 0:
            return None
        try:
            html, seconds = isolated(partial(_timed, rows, text, path), self.seconds)
        except TooComplex:
            self.seconds = 0
            return None
        self.seconds -= seconds
        return html


def _timed(rows: _Rows, text: str, path: str) -> tuple[SafeString, float]:
    started = time.process_time()
    html = rows(text, path, True)
    return html, time.process_time() - started


def _diff_rows(layout: Layout, diff: str, path: str, rich: bool) -> SafeString:
    lexer = _lexer(path.rpartition("/")[2]) if rich else None
    # Where every line ends in CRLF that is no news. Where only some do, it is.
    body = diff.split("\n")[2:-1]
    if all(line.endswith("\r") for line in body if line[:1] in _KINDS):
        body = [line.removesuffix("\r") for line in body]
    rows, shown_to = [], 0
    for hunk in _hunks(body):
        numbers = [line.old for line in hunk if line.old]
        if numbers and (skipped := numbers[0] - shown_to - 1):
            rows.append(_fold(count(skipped, "unchanged line")))
        shown_to = numbers[-1] if numbers else shown_to
        if lexer:
            _colour([line for line in hunk if line.sign in " -"], lexer)
            _colour([line for line in hunk if line.sign in " +"], lexer)
        if rich:
            _mark_words(hunk)
        lines = _pairs(hunk) if layout.side_by_side else ((_row(line), line.new) for line in hunk)
        rows += (html + layout.below.get(number or 0, "") for html, number in lines)
    return mark_safe("".join(rows))


def _pairs(hunk: list[_Line]) -> Iterator[tuple[str, int | None]]:
    """Each old line beside the new line that takes its place, with the number of the latter."""
    for unchanged, group in groupby(hunk, key=lambda line: line.sign == " "):
        lines = list(group)
        old = lines if unchanged else [line for line in lines if line.sign == "-"]
        new = lines if unchanged else [line for line in lines if line.sign == "+"]
        for left, right in zip_longest(old, new):
            sides = "".join(_row(line) if line else _BLANK for line in (left, right))
            yield f'<div class="pair">{sides}</div>', right.new if right else None
        for earlier, line in pairwise(lines):
            if line.sign not in _KINDS:  # "No newline at end of file"
                side = {"-": "Before: ", "+": "After: "}.get(earlier.sign, "")
                yield _fold(side + line.text.strip()), None


def _file_rows(text: str, path: str, rich: bool) -> SafeString:
    rows = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    lines = [_Line(" ", row, None, number) for number, row in enumerate(rows, 1)]
    if rich and (lexer := _lexer(path.rpartition("/")[2])):
        _colour(lines, lexer)
    return mark_safe("".join(map(_row, lines)))


def _hunks(body: list[str]) -> Iterator[list[_Line]]:
    hunk: list[_Line] = []
    old = new = 0
    for text in body:
        if header := _HUNK.match(text):
            if hunk:
                yield hunk
            hunk, old, new = [], int(header[1]), int(header[3])
            continue
        sign = text[:1]
        in_old, in_new = sign in " -", sign in " +"
        hunk.append(_Line(sign, text[1:], old if in_old else None, new if in_new else None))
        old, new = old + in_old, new + in_new
    if hunk:
        yield hunk


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


def _colour(lines: list[_Line], lexer: Lexer) -> None:
    source = "".join(line.text + "\n" for line in lines)
    colours: list[str] = []
    for _, kind, text in lexer.get_tokens_unprocessed(source):
        colours += [
            next((name for parent, name in _COLOURS if token.is_token_subtype(kind, parent)), "")
        ] * len(text)
    position = 0
    for line in lines if len(colours) == len(source) else ():
        line.colours = colours[position : position + len(line.text)]
        position += len(line.text) + 1


def _mark_words(hunk: list[_Line]) -> None:
    runs = [list(lines) for _, lines in groupby(hunk, key=lambda line: line.sign)]
    for removed, added in pairwise(runs):
        if (removed[0].sign, added[0].sign) == ("-", "+"):
            for pair in zip(removed, added, strict=False):
                _mark_pair(*pair)


def _mark_pair(old: _Line, new: _Line) -> None:
    if len(old.text) + len(new.text) > _LONGEST_COMPARED:
        return
    before, after = _WORD.findall(old.text), _WORD.findall(new.text)
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if matcher.ratio() < 0.5:  # a line that was rewritten reads better without marks
        return
    for tag, *bounds in matcher.get_opcodes():
        for line, words, (start, end) in ((old, before, bounds[:2]), (new, after, bounds[2:])):
            if tag != "equal":
                line.marked.update(range(len("".join(words[:start])), len("".join(words[:end]))))


def _row(line: _Line) -> str:
    if line.sign not in _KINDS:
        return _fold(line.text.strip())
    return (
        f'<div class="row {_KINDS[line.sign]}"><span class="no">{line.old or ""}</span>'
        f'<span class="no">{line.new or ""}</span><span class="sign">{line.sign}</span>'
        f"<code>{_html(line)}</code></div>"
    )


def _fold(text: str) -> str:
    return f'<div class="row fold">{visible(text)}</div>'


def _html(line: _Line) -> str:
    if not line.colours and not line.marked:
        return visible(line.text)
    colours = line.colours or [""] * len(line.text)
    pieces = []
    for (colour, marked), run in groupby(
        range(len(line.text)), key=lambda index: (colours[index], index in line.marked)
    ):
        html: str = visible("".join(line.text[index] for index in run))
        html = f'<span class="t{colour}">{html}</span>' if colour else html
        pieces.append(f"<mark>{html}</mark>" if marked else html)
    return "".join(pieces)
