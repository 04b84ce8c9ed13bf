"""Unquotes the words of a span that the parser has marked out.

The grammar's own word nodes cannot be trusted: it splits `$a/$b.txt` and a word broken by a
backslash-newline, and overlooks backticks in here-documents and in `${x:-...}`.
"""

import codecs
import string
from collections.abc import Callable

from tools.classifier.bash.syntax import (
    Redirect,
    SimpleCommand,
    Substitution,
    Text,
    Variable,
    Word,
    WordPart,
)
from tools.core.allowance import Allowance

_MAX_NESTING = 16
_STEPS_FOR_A_PIECE = 10
_BLANKS = " \t"
_SEPARATORS = "\n;&|()"
_WORD_ENDS = _BLANKS + _SEPARATORS + "<>"
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<>", ">", "<")
_NAME_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_SPECIAL_NAMES = frozenset(string.digits + "!#$*-?@")


class Scanner:
    """`understood` turns false at anything left open, or that would be evaluated a second time."""

    def __init__(
        self,
        source: str,
        line_at: Callable[[int], int],
        end_of: Callable[[int], int | None],
        allowance: Allowance,
    ) -> None:
        self.understood = True
        self._source = source
        self._line_at = line_at
        self._end_of = end_of  # where the substitution that starts at an offset ends
        self._allowance = allowance
        self._at = self._end = self._nesting = 0

    def commands(self, start: int, end: int) -> list[SimpleCommand]:
        """The simple commands in a span: one, unless the parser has lost its way."""
        self._at, self._end = start, end
        found = []
        while self._at < end:
            command = self._command()
            if command.words or command.redirects:
                found.append(command)
            self._at += 1
        return found

    def words(self, start: int, end: int) -> tuple[Word, ...]:
        """The words of a span in which operators mean nothing, as inside `[[ ]]`."""
        self._at, self._end = start, end
        found = []
        while self._skip_blanks():
            found.append(Word(self._pieces(_BLANKS + "\n", quoted=False)))
            self._at += 1
        return tuple(word for word in found if word.pieces)

    def document(self, start: int, end: int) -> Word:
        """The body of a here-document whose delimiter is not quoted."""
        self._at, self._end = start, end
        return Word(self._pieces("", quoted=True))

    def _command(self) -> SimpleCommand:
        words: list[Word] = []
        redirects: list[Redirect] = []
        self._skip_blanks()
        start = last = self._at
        while self._skip_blanks():
            if redirect := self._redirect():
                redirects.append(redirect)
            elif self._sees("#"):
                self._at = self._find("\n")
            elif self._source[self._at] in _SEPARATORS:
                break
            else:
                words.append(self._word())
                last = self._at
        text = self._source[start:last]
        return SimpleCommand(text, self._line_at(start), tuple(words), tuple(redirects))

    def _word(self) -> Word:
        pieces = self._pieces(_WORD_ENDS, quoted=False)
        if self._sees("(") and self._source[self._at - 1] == "=":  # an array: `name=(a b)`
            self._at += 1
            pieces += self._enclosed(")", quoted=False)
        return Word(pieces)

    def _redirect(self) -> Redirect | None:
        start = self._at
        while self._at < self._end and self._source[self._at] in string.digits:
            self._at += 1
        if not self._sees(_REDIRECTS) or self._sees(("<(", ">(")):
            self._at = start
            return None
        operator = next(operator for operator in _REDIRECTS if self._sees(operator))
        self._at += len(operator)
        self._skip_blanks()
        target = Word(self._pieces(_WORD_ENDS, quoted=False))
        return Redirect(self._source[start : self._at], self._line_at(start), operator, target)

    def _pieces(self, stops: str, *, quoted: bool) -> tuple[WordPart, ...]:
        pieces: list[WordPart] = []
        special = stops + ("\\$`" if quoted else "\\$`'\"<>")
        while self._at < self._end:
            self._allowance.spend(_STEPS_FOR_A_PIECE)
            character = self._source[self._at]
            if not quoted and self._sees(("<(", ">(")):
                pieces.append(self._substitution(quoted=False))
            elif character in stops:
                break
            elif character in special and character not in "<>":
                pieces.extend(self._special(character, stops, quoted=quoted))
            else:
                start = self._at
                self._at += 1
                while self._at < self._end and self._source[self._at] not in special:
                    self._at += 1
                pieces.append(Text(self._source[start : self._at], quoted))
        return tuple(pieces)

    def _special(self, character: str, stops: str, *, quoted: bool) -> tuple[WordPart, ...]:
        if character == "$":
            return self._dollar(quoted=quoted)
        if character == "`":
            return (self._backticks(quoted=quoted),)
        self._at += 1
        if character == "'":
            start, self._at = self._at, self._find("'")
            value = self._source[start : self._at]
            self._close("'")
            return (Text(value, quoted=True),)
        if character == '"':
            return self._enclosed('"', quoted=True) or (Text("", quoted=True),)
        escaped = self._source[self._at : min(self._at + 1, self._end)]
        if quoted and escaped not in "$`\\\n" + stops:
            return (Text("\\", quoted=True),)
        self._at += len(escaped)
        return () if escaped == "\n" else (Text(escaped, quoted=True),)

    def _dollar(self, *, quoted: bool) -> tuple[WordPart, ...]:
        start = self._at
        if self._sees("$("):
            return (self._substitution(quoted=quoted),)
        self._at += 1
        if not quoted and self._sees('"'):
            return ()
        if not quoted and self._sees("'"):
            return (Text(decode_escapes(self._until_unescaped("'")), quoted=True),)
        modifier: tuple[WordPart, ...] = ()
        if self._sees("{"):
            self._at += 1
            name, modifier = self._name(), self._enclosed("}", quoted=quoted)
        elif not (name := self._name()):
            return (Text("$", quoted),)
        written = self._source[start : self._at]
        if written.endswith("@P}"):  # expands the value as a prompt, which runs substitutions
            self.understood = False
        return (Variable(written, name, quoted, modifier),)

    def _name(self) -> str:
        start = self._at
        if self._at < self._end and self._source[self._at] in _SPECIAL_NAMES:
            self._at += 1
        else:
            while self._at < self._end and self._source[self._at] in _NAME_CHARACTERS:
                self._at += 1
        return self._source[start : self._at]

    def _substitution(self, *, quoted: bool) -> WordPart:
        start = self._at
        end = min(self._end_of(start) or self._balance(start + 1), self._end)
        written = self._source[start:end]
        if written.startswith("$((") and self._balance(start + 2) == end - 1:
            outer_end, self._end, self._at = self._end, end, start + 3
            modifier = self._enclosed("", quoted=True)
            self._at, self._end = end, outer_end
            return Variable(written, "", quoted, modifier)
        self._at = end
        source = written[2:].removesuffix(")")
        return Substitution(written, source, self._line_at(start), quoted, written[0] != "$")

    def _backticks(self, *, quoted: bool) -> Substitution:
        start = self._at
        chunks = self._until_unescaped("`").split("\\\\")
        source = "\\".join(chunk.replace("\\`", "`").replace("\\$", "$") for chunk in chunks)
        return Substitution(self._source[start : self._at], source, self._line_at(start), quoted)

    def _enclosed(self, closer: str, *, quoted: bool) -> tuple[WordPart, ...]:
        if self._nesting >= _MAX_NESTING:
            self.understood = False
            return ()
        self._nesting += 1
        pieces = self._pieces(closer, quoted=quoted)
        self._nesting -= 1
        self._close(closer)
        return pieces

    def _until_unescaped(self, closer: str) -> str:
        start = self._at = self._at + 1
        while self._at < self._end and not self._sees(closer):
            self._at = min(self._at + 1 + self._sees("\\"), self._end)
        text = self._source[start : self._at]
        self._close(closer)
        return text

    def _balance(self, opening: int) -> int:
        depth = 0
        for at in range(opening, self._end):
            depth += {"(": 1, ")": -1}.get(self._source[at], 0)
            if depth == 0:
                return at + 1
        self.understood = False
        return self._end

    def _close(self, closer: str) -> None:
        if self._sees(closer):
            self._at += len(closer)
        else:
            self.understood = False

    def _skip_blanks(self) -> bool:
        while self._sees((" ", "\t", "\\\n")):
            self._at += 1 + self._sees("\\")
        return self._at < self._end

    def _find(self, text: str) -> int:
        found = self._source.find(text, self._at, self._end)
        return self._end if found < 0 else found

    def _sees(self, text: str | tuple[str, ...]) -> bool:
        return self._source.startswith(text, self._at, self._end)


def decode_escapes(text: str) -> str:
    """Decodes the C escapes of `$'...'` and `printf`. As in the shell, a NUL ends the text."""
    first, *rest = text.replace("\\\\", "\\x5c").split("\\")
    decoded = (first, *map(_decode_escape, rest))
    return "".join(decoded).partition("\0")[0].encode(errors="replace").decode()


def _decode_escape(text: str) -> str:
    """`text` is whatever stands between one backslash and the next."""
    kind = text[:1]
    if kind and kind in "abfnrtv'\"":
        return codecs.decode("\\" + kind, "unicode_escape") + text[1:]
    width = {"x": 2, "u": 4, "U": 8}.get(kind)
    rest = text[1:] if width else text
    head = rest[: width or 3]
    digits = head[: len(head) - len(head.lstrip(string.hexdigits if width else string.octdigits))]
    if not digits:
        return "\\" + text
    return chr(min(int(digits, 16 if width else 8), 0x10FFFF)) + rest[len(digits) :]
