"""Showing other people's text as text. All that is drawn passes through here."""

import re

from rich.text import Text

from tools.core.text import is_invisible

_NOT_PLAIN = re.compile(r"[^\t\x20-\x7e]")


def one_line(text: str) -> str:
    """With line breaks, escapes, and invisible or direction-changing characters spelt out."""
    return _NOT_PLAIN.sub(_spell, text)


def line(*pieces: str | tuple[str, str]) -> Text:
    """Each piece is a text, or a text and its style."""
    styled = (piece if isinstance(piece, tuple) else (piece, "") for piece in pieces)
    return Text.assemble(*((one_line(text), style) for text, style in styled))


def block(text: str, margin: str, style: str = "") -> list[Text]:
    """Every line has the margin, so that none can pass for one of Helix's own."""
    return [line((margin, "dim"), (row, style)) for row in text.removesuffix("\n").split("\n")]


def _spell(match: re.Match[str]) -> str:
    character = match.group()
    if is_invisible(character):
        return character.encode("unicode_escape").decode()
    return character
