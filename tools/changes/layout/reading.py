"""What is left of a file once its layout is taken away, and how two such readings compare."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

Checkpoint = Callable[[], None]


class Unreadable(Exception):
    """The file does not parse, or holds something whose meaning we cannot be sure of."""


@dataclass(frozen=True)
class Comment:
    """A comment and its place. Places are counted in words, which formatters leave alone."""

    text: str
    place: int
    line_start: int
    alone: bool

    def matches(self, other: "Comment") -> bool:
        if self.text != other.text or self.alone != other.alone:
            return False
        # When lines are joined or split, a comment moves to the end of its new line.
        first, last = sorted((self, other), key=lambda comment: comment.place)
        return first.place == last.place or last.line_start < first.place


@dataclass
class Reading:
    """`code` holds everything that gives the file its meaning, apart from the comments."""

    code: list[object] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    _words: int = 0
    _line_start: int = 0

    def count_word(self) -> None:
        self._words += 1

    def start_line(self) -> None:
        self._line_start = self._words

    def add_comment(self, text: str, *, alone: bool) -> None:
        """`alone` says that no code comes before the comment on its line."""
        self.comments.append(Comment(text, self._words, self._line_start, alone))

    def matches(self, other: "Reading") -> bool:
        return (
            self.code == other.code
            and len(self.comments) == len(other.comments)
            and all(map(Comment.matches, self.comments, other.comments))
        )


Reader = Callable[[bytes, Checkpoint], Reading]


def as_text(source: bytes) -> str:
    """Bytes that are not UTF-8 are kept, so files in legacy encodings compare byte for byte."""
    return source.decode(errors="surrogateescape")


def trim_lines(text: str) -> str:
    return "\n".join(line.strip(" \t") for line in text.split("\n"))


def trim_comment(text: str) -> str:
    """A comment without its indentation, and without the space after its opening mark."""
    return re.sub(r"\A(#+|//+) *(?=\w)", r"\1 ", trim_lines(text))


def unquote(literal: str) -> str:
    """The inside of a string, written in the same way whichever quote was around it."""
    return re.sub(r"""\\(["'])|(\\.)""", r"\1\2", literal[1:-1], flags=re.DOTALL)
