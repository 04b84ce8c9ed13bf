"""A unified diff as rows: numbered, in syntax colours, and with the changed words marked."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import groupby, pairwise

from django.utils.safestring import SafeString, mark_safe
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from runs.web.text import visible
from tools.core.allowance import TooComplex
from tools.core.isolation import isolated

_HUNK = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")
_WORD = re.compile(r"\w+|\s+|.")
_LARGEST_COLOURED = 100_000
_LONGEST_COMPARED = 1000
_SECONDS_FOR_A_FILE = 2
_SECONDS_PLAIN = 60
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

# After one file took too long, those with its suffix stay plain for a while. Otherwise a page
# with many such files would wait for each of them.
_plain_until: dict[str, float] = {}


@dataclass
class _Line:
    sign: str
    text: str
    old: int | None
    new: int | None
    colours: list[str] = field(default_factory=list)  # one for each character, if any
    marked: set[int] = field(default_factory=set)


def render(diff: str, path: str) -> SafeString:
    """Built without templates, which would take seconds over a long diff."""
    return _rich_if_quick(_diff_rows, diff, path)


def render_file(text: str, path: str) -> SafeString:
    return _rich_if_quick(_file_rows, text, path)


def _rich_if_quick(
    rows: Callable[[str, str, bool], SafeString], text: str, path: str
) -> SafeString:
    """With colours and marks, unless those take too long: some lexers take hours on some texts."""
    kind = path.rpartition("/")[2].rpartition(".")[2]
    if len(text) <= _LARGEST_COLOURED and time.monotonic() >= _plain_until.get(kind, 0):
        try:
            return isolated(partial(rows, text, path, True), _SECONDS_FOR_A_FILE)
        except TooComplex:
            _plain_until[kind] = time.monotonic() + _SECONDS_PLAIN
    return rows(text, path, False)


def _diff_rows(diff: str, path: str, rich: bool) -> SafeString:
    lexer = _lexer(path.rpartition("/")[2]) if rich else None
    # Where every line ends in CRLF that is no news. Where only some do, it is.
    body = diff.split("\n")[2:-1]
    if all(line.endswith("\r") for line in body if line[:1] in _KINDS):
        body = [line.removesuffix("\r") for line in body]
    rows, shown_to = [], 0
    for hunk in _hunks(body):
        numbers = [line.old for line in hunk if line.old]
        if numbers and (skipped := numbers[0] - shown_to - 1):
            rows.append(_fold(f"{skipped:,} unchanged line{'s' * (skipped > 1)}"))
        shown_to = numbers[-1] if numbers else shown_to
        if lexer:
            _colour([line for line in hunk if line.sign in " -"], lexer)
            _colour([line for line in hunk if line.sign in " +"], lexer)
        if rich:
            _mark_words(hunk)
        rows += map(_row, hunk)
    return mark_safe("".join(rows))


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
