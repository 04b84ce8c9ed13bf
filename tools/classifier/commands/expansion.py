"""Expands a word into arguments as the shell would, as far as the line itself tells."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from tools.classifier.bash.syntax import Substitution, Text, Variable, Word, WordPart
from tools.classifier.programs.judgement import UNKNOWN
from tools.core.allowance import Allowance

_MAX_ALTERNATIVES = 256
_MAX_MATCHES = 1_000
_MAX_VALUE = 20_000
_ACTIVE = "*?[{},"
# Quoted characters hide behind these noncharacters until braces and globs have been expanded.
_HIDDEN = "".join(chr(0xFDD0 + index) for index in range(len(_ACTIVE)))
_BREAK = "\ufde0"
_PRESENT = "\ufde1"  # keeps a quoted empty word from vanishing
_HIDE = str.maketrans(_ACTIVE, _HIDDEN)
_SHOW = str.maketrans(_HIDDEN, _ACTIVE, _PRESENT)
_SPLIT = str.maketrans(" \t\n{},", _BREAK * 3 + _HIDDEN[3:])


@dataclass
class Expander:
    """Expands the words of one command, and notes what they depend on."""

    variables: Mapping[str, str]
    cwd: Path | None  # None where the files are not ours to look at
    substitute: Callable[[Substitution], str]
    allowance: Allowance
    inherited: list[str] = field(default_factory=list)  # variables that the line did not set
    complete: bool = True
    certain: bool = True  # false once a default has stood in for a variable that may be set

    def arguments(self, word: Word) -> list[str]:
        text = "".join(map(self._marked, word.pieces))
        return [
            argument
            for alternative in self._braces(text)
            for pattern in alternative.split(_BREAK)
            if pattern
            for argument in self._glob(pattern) or [pattern.translate(_SHOW)]
        ]

    def value(self, pieces: tuple[WordPart, ...]) -> str:
        """A word that is neither split nor globbed, such as an assignment."""
        return "".join(map(self._piece, pieces))

    def _marked(self, piece: WordPart) -> str:
        value = self._piece(piece)
        spreads = isinstance(piece, Variable) and piece.written.endswith(("$@", "{@}", "[@]}"))
        if piece.quoted and not spreads:
            return value.translate(_HIDE) or _PRESENT
        return value if isinstance(piece, Text) else value.translate(_SPLIT)

    def _piece(self, piece: WordPart) -> str:
        if isinstance(piece, Text):
            return piece.value
        value = self._variable(piece) if isinstance(piece, Variable) else self.substitute(piece)
        if len(value) > _MAX_VALUE or not self.allowance.try_to_spend(len(value) // 16):
            self.complete = False
            return UNKNOWN
        return value

    def _variable(self, variable: Variable) -> str:
        modifier = self.value(variable.modifier)
        known = self.variables.get(variable.name)
        if known is None and not modifier.startswith(("+", ":+")):
            self.inherited.append(variable.name)
        if modifier.startswith(("-", ":-", "=", ":=")):
            self.certain &= known not in (None, UNKNOWN)
            return known or modifier.removeprefix(":")[1:] or UNKNOWN
        if known is None or (modifier and not modifier.startswith(("?", ":?", "[@]", "[*]"))):
            return UNKNOWN
        return known

    def _braces(self, text: str) -> list[str]:
        done: list[str] = []
        pending = [text]
        while pending:
            text = pending.pop()
            choices = _first_brace(text) if "," in text else None
            if choices is None:
                done.append(text)
            elif len(done) + len(pending) < _MAX_ALTERNATIVES and self.allowance.try_to_spend(
                len(text)
            ):
                pending.extend(reversed(choices))
            else:
                self.complete = False
                return [*done, text, *pending]
        return done

    def _glob(self, pattern: str) -> list[str]:
        if self.cwd is None or UNKNOWN in pattern or not _has_wildcard(pattern):
            return []
        found = [""]
        for index, segment in enumerate(os.path.expanduser(pattern).split("/")):
            folders = [f"{path}/" for path in found] if index else found
            if _has_wildcard(segment):
                found = [f + name for f in folders for name in self._names(self.cwd / f, segment)]
            else:
                found = [folder + segment.translate(_SHOW) for folder in folders]
            if len(found) > _MAX_MATCHES:
                self.complete = False
                del found[_MAX_MATCHES:]
        self.allowance.try_to_spend(10 * len(found))
        return sorted(path for path in found if os.path.lexists(self.cwd / path))

    def _names(self, folder: Path, segment: str) -> Iterator[str]:
        pattern = segment.translate(_SHOW)
        if not self.allowance.try_to_spend(10):
            self.complete = False
            return
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not self.allowance.try_to_spend(4):
                        self.complete = False
                        return
                    hidden = entry.name.startswith(".") and not pattern.startswith(".")
                    if not hidden and fnmatchcase(entry.name, pattern):
                        yield entry.name
        except OSError:
            return


def _has_wildcard(text: str) -> bool:
    return len(text) < 1_000 and ("*" in text or "?" in text or ("[" in text and "]" in text))


def _first_brace(text: str) -> list[str] | None:
    """`a{b,c}` as `ab` and `ac`, for the first pair of braces to close around a comma."""
    open_braces: list[list[int]] = []
    for at, character in enumerate(text):
        if character == "{":
            open_braces.append([at])
        elif character == "," and open_braces:
            open_braces[-1].append(at)
        elif character == "}" and open_braces and len(marks := open_braces.pop()) > 1:
            choices = zip(marks[:_MAX_ALTERNATIVES], [*marks[1:], at], strict=False)
            return [text[: marks[0]] + text[a + 1 : b] + text[at + 1 :] for a, b in choices]
    return None
