"""Making any bytes or text fit to store and to show."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_TERMINAL_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][0-9A-Z])")
_MAIN_ARGUMENTS = (
    "command",
    "query",
    "url",
    "pattern",
    "path",
    "question",
    "text",
    "seconds",
    "host",
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# These characters look blank, although Unicode counts them as letters, marks or symbols.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)
UNSTORABLE = "holds a NUL character or a lone surrogate."
DEEPEST_JSON = 64


def is_invisible(character: str) -> bool:
    """Whether a character other than printable ASCII is invisible or changes text direction."""
    return unicodedata.category(character)[0] in "CZ" or bool(_BLANK.match(character))


def storable(text: str) -> str:
    """Spell out NUL and lone surrogates, which PostgreSQL and UTF-8 refuse."""
    return _UNSTORABLE.sub(_spell, text)


def storable_json(value: Any) -> Any:
    """`storable`, for every string within a JSON value."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable_json(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    if isinstance(value, float) and not abs(value) < float("inf"):
        return str(value)
    return value


def is_too_deep(value: Any) -> bool:
    """Whether a JSON value is nested so deeply that walking it could exhaust the stack."""
    level = [value]
    for _ in range(DEEPEST_JSON):
        level = [
            item
            for each in level
            if isinstance(each, dict | list | tuple)
            for item in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return False
    return True


def from_terminal(data: bytes) -> str:
    """A program's output as plain text: no colours, and only the last state of a progress bar."""
    text = _TERMINAL_ESCAPE.sub("", data.decode(errors="backslashreplace"))
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _CONTROL.sub(_spell, text)


def shorten(text: str, limit: int) -> str:
    """The text on one line, of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters from both ends of the text, saying how many were cut."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut …]\n{text[-half:]}"


def with_remark(output: str, remark: str) -> str:
    """An output as planners and people get it: followed by what Helix has to say about it."""
    return f"{output.removesuffix(chr(10))}\n{remark}".lstrip("\n") if remark else output


def gist_of(args: Mapping[str, Any]) -> str:
    """What a call is about, in one line."""
    main = next((args[name] for name in _MAIN_ARGUMENTS if name in args), args or "")
    return shorten(main if isinstance(main, str) else json.dumps(main, ensure_ascii=False), 200)


def as_output(value: object) -> str:
    """What a tool's function returned, as text."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def size(number: float) -> str:
    for unit in ("bytes", "KB", "MB"):
        if number < 1000:
            return f"{number:.{0 if unit == 'bytes' else 1}f} {unit}"
        number /= 1000
    return f"{number:,.1f} GB"


def failure(error: OSError) -> str:
    """The error as a sentence, without the error number that Python puts in front."""
    return f"{error.strerror or error}{f': {error.filename}' if error.filename else '.'}"


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to follow "unknown X": the nearest name, or else the names that exist."""
    names = sorted(known)
    if close := difflib.get_close_matches(word[:100], names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {some(names, 20)}." if names else "There are none."


def _spell(match: re.Match[str]) -> str:
    code = ord(match.group())
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
