"""What is left of a file once its layout is taken away, and how two such readings compare."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field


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
    # Blocks of imports, as written. They may be sorted, but not put in any other order.
    imports: list[list[str]] = field(default_factory=list)
    _words: int = 0
    _line_start: int = 0

    def count_word(self) -> None:
        self._words += 1

    def start_line(self) -> None:
        self._line_start = self._words

    def add_comment(self, text: str, *, alone: bool) -> None:
        """Add a comment that ends its line. `alone` says that no code comes before it there."""
        self.comments.append(Comment(text, self._words, self._line_start, alone))

    def add_block_comment(self, text: str) -> None:
        """Add a `/* comment */`, which belongs to the words around it and not to a line."""
        self.comments.append(Comment(_trim_lines(text), self._words, self._words, alone=False))

    def include(self, part: "Reading") -> None:
        """Add the reading of an embedded piece, such as a notebook's cell."""
        self.code += [len(part.code), len(part.comments), *part.code]
        self.comments += part.comments
        self.imports += part.imports

    def matches(self, other: "Reading") -> bool:
        """`other` is the reading of the file after the change."""
        return (
            self.code == other.code
            and other.imports in (self.imports, [sorted(block) for block in self.imports])
            and len(self.comments) == len(other.comments)
            and all(map(Comment.matches, self.comments, other.comments))
        )


Reader = Callable[[bytes], Reading]


def as_text(source: bytes) -> str:
    """Bytes that are not UTF-8 are kept, so files in legacy encodings compare byte for byte."""
    return source.decode(errors="surrogateescape")


def _trim_lines(text: str) -> str:
    return "\n".join(filter(None, (line.strip(" \t") for line in text.split("\n"))))


def space_comment(text: str) -> str:
    """`# note` for `#note`. Marks such as `#!` and `//!` stay distinct from `# !` and `// !`."""
    return re.sub(r"\A(#++|//++)(?=[^ !])", r"\1 ", text.rstrip(" \t"))


def plain_number(text: str) -> str:
    """One spelling for `.50`, `0.5` and `0.5E+0`. Other forms, such as octal, only lose case."""
    match = re.fullmatch(r"(-?)(0|[1-9]\d*|)(?:\.(\d*))?(?:e\+?(-?\d+))?", text.lower())
    if not match:
        return text.lower()
    sign, whole, fraction, exponent = match.groups("")
    return f"{sign}{whole or 0}.{fraction.rstrip('0')}e{exponent or 0}"


def unquote(literal: str) -> str:
    """The inside of a string, written in the same way whichever quote was around it."""
    return re.sub(r"""\\(["'])|(\\.)""", r"\1\2", literal[1:-1], flags=re.DOTALL)
