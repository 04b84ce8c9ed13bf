"""Languages for which we have no parser: the same tokens, but for spacing and trailing commas.

Pygments tells strings and comments from code. Only languages in which spacing between tokens
means nothing are listed, and a file is refused if it uses something that the lexer gets wrong.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import Any

import regex
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Other, String, _TokenType

from tools.changes.layout.reading import Checkpoint, Reading, Unreadable, as_text, trim_comment

_SECONDS_PER_MATCH = 1
_OPERATORS = r"""
    >>>= <<= >>= >>> <=> === !== ... ..< ->* ?-> ??= **= ->> ++ -- && || << >> <= >= == != <> += -=
    *= /= %= &= |= ^= .= := -> => :: ?? ?. ?: .. ** .* ## // /* */ !! <: :> <% %> %:
"""
_CODE = re.compile(
    r"\.?\d(?:[eEpP][+-]|[\w.])*|[\w$@\\]+|[ \t]+|"
    + "|".join(map(re.escape, _OPERATORS.split()))
    + "|.",
    re.DOTALL,
)


@dataclass(frozen=True)
class Language:
    lexer: str
    # A pattern for whatever this lexer cannot be trusted with.
    unsure: str = r"(?!)"
    # Whether the end of a line can end a statement.
    by_line: bool = False

    def __call__(self, source: bytes, checkpoint: Checkpoint) -> Reading:
        text = as_text(source)
        if re.search(self.unsure, text):
            raise Unreadable
        reading, last = Reading(), "\n"
        for kind, token in _tokens(self.lexer, text, checkpoint):
            checkpoint()
            if kind is Comment:
                reading.add_comment(trim_comment(token), alone=last == "\n")
            elif token == "\n":
                reading.start_line()
                if self.by_line and reading.code[-1:] not in ([], ["\n"]):
                    reading.code.append(token)
            elif token.strip(" \t"):
                _add(reading, token)
            if token.strip(" \t"):
                last = token
        if reading.code[-1:] == ["\n"]:
            reading.code.pop()
        return reading


def _add(reading: Reading, token: str) -> None:
    if token in ("]", "}"):
        match reading.code[-2:]:
            case [before, ","] if before not in (",", "[", "{"):
                reading.code.pop()
    if token != ",":
        reading.count_word()
    reading.code.append(token)


def _tokens(name: str, text: str, checkpoint: Checkpoint) -> Iterator[tuple[_TokenType, str]]:
    pieces = _pieces(name, text + "\n", checkpoint)
    for kind, group in groupby(pieces, key=lambda piece: piece[0]):
        joined = "".join(value for _, value in group)
        if kind is Other:
            yield from ((kind, match[0]) for match in _CODE.finditer(joined))
        else:
            yield kind, joined


def _pieces(name: str, text: str, checkpoint: Checkpoint) -> Iterator[tuple[_TokenType, str]]:
    for _, kind, value in _lexer(name).get_tokens_unprocessed(text):
        checkpoint()
        if kind in Error:
            raise Unreadable
        if kind in String or kind in Comment.Preproc or kind in Comment.PreprocFile:
            yield String, value
        elif kind in Comment:
            yield Comment, value.removesuffix("\n")
            if value.endswith("\n"):
                yield Other, "\n"
        else:
            yield Other, value


@cache
def _lexer(name: str) -> Any:
    """A lexer whose patterns give up in time, which those of the `re` module cannot do."""
    lexer: Any = get_lexer_by_name(name)
    lexer._tokens = {
        state: [(_bounded(match.__self__), *rest) for match, *rest in rules]
        for state, rules in lexer._tokens.items()
    }
    return lexer


def _bounded(pattern: re.Pattern[str]) -> Any:
    return partial(_match, regex.compile(pattern.pattern, pattern.flags))


def _match(pattern: regex.Pattern[str], text: str, position: int) -> regex.Match[str] | None:
    try:
        return pattern.match(text, position, timeout=_SECONDS_PER_MATCH)
    except TimeoutError as error:
        raise Unreadable from error
