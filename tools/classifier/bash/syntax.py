"""The statements and words of a shell line, reduced to what bears on its risk."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Text:
    value: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    """`$name`, or `${name...}` with its `modifier`. Arithmetic is a variable with no name."""

    written: str
    name: str
    quoted: bool
    modifier: tuple["WordPart", ...] = ()


@dataclass(frozen=True)
class Substitution:
    """`$(source)`, its backtick form, or `<(source)`, which stands for a file."""

    written: str
    source: str
    line: int
    quoted: bool
    is_file: bool = False


WordPart = Text | Variable | Substitution


@dataclass(frozen=True)
class Word:
    pieces: tuple[WordPart, ...]

    @property
    def literal(self) -> bool:
        return all(isinstance(piece, Text) for piece in self.pieces)

    @property
    def unquoted(self) -> str:
        return "".join(p.value if isinstance(p, Text) else p.written for p in self.pieces)


@dataclass(frozen=True)
class Redirect:
    """A here-document has the operator `<<<` and its body as `target`, like a here-string."""

    text: str
    line: int
    operator: str
    target: Word


@dataclass(frozen=True)
class SimpleCommand:
    text: str
    line: int
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True)
class Pipeline:
    stages: tuple["Statement", ...]


@dataclass(frozen=True)
class Block:
    statements: tuple["Statement", ...]
    subshell: bool = False
    optional: bool = False  # may not run, as a branch or the right side of `&&`
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True)
class Loop:
    """`header` is `for NAME in WORDS`, or the same with `select`."""

    header: SimpleCommand
    body: "Statement"


@dataclass(frozen=True)
class Unread:
    """Text whose meaning we could not make out."""

    text: str
    line: int
    reason: str
    too_complex: bool = False


Statement = SimpleCommand | Pipeline | Block | Loop | Unread
