"""Showing other people's text as text."""

import re
import unicodedata
from functools import lru_cache, partial

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from tools.core.allowance import TooComplex
from tools.core.isolation import isolated
from tools.core.text import is_invisible

_NOT_PLAIN = re.compile(r"[^\t\n\x20-\x7e]")
_SIGNED_LINE = re.compile(r"^ *([-+])(?![-+]).*", re.MULTILINE)
_LONGEST_RENDERED_HERE = 500
_SECONDS_FOR_MARKDOWN = 1
# Without images: loading one would tell its host that the page was read, and more in the URL.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "reference"])
)
_ATTRIBUTES = {"*": set(), "a": {"href"}, "ol": {"start"}}
_TAGS = nh3.ALLOWED_TAGS - {"img", "area", "map"}


def visible(text: object) -> SafeString:
    """Escaped, with each invisible or direction-changing character spelt out."""
    return mark_safe(_NOT_PLAIN.sub(_reveal, escape(text)))


def signed_lines(text: str) -> SafeString:
    """A plan or a diff, with what it adds and removes in colour."""
    tones = {"+": "plus", "-": "minus"}
    return mark_safe(
        _SIGNED_LINE.sub(
            lambda line: f'<span class="{tones[line[1]]}">{line[0]}</span>', visible(text)
        )
    )


def without_odd(text: str) -> str:
    """For a tab's title, where nothing can be marked."""
    return _NOT_PLAIN.sub(lambda match: match[0] if _reveal(match) == match[0] else "\ufffd", text)


@lru_cache(maxsize=64)
def markdown(text: str) -> SafeString:
    """Text that would take too long to render, as a huge table does, is shown as it was written."""
    if len(text) <= _LONGEST_RENDERED_HERE:
        return _markdown(text)
    try:
        return isolated(partial(_markdown, text), _SECONDS_FOR_MARKDOWN)
    except TooComplex:
        return mark_safe(f"<pre>{visible(text)}</pre>")


def _markdown(text: str) -> SafeString:
    html = nh3.clean(
        _MARKDOWN.render(text),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        url_schemes={"http", "https", "mailto"},
    )
    pieces = re.split(r"(<[^>]*>)", html)
    return mark_safe(
        "".join(p if p.startswith("<") else _NOT_PLAIN.sub(_steering, p) for p in pieces)
    )


def with_code(text: str) -> SafeString:
    """A sentence of ours, in which backticks enclose a piece of a command."""
    pieces = enumerate(text.split("`") if text.count("`") % 2 == 0 else [text])
    return mark_safe(
        "".join(f"<code>{visible(p)}</code>" if i % 2 else visible(p) for i, p in pieces)
    )


def _reveal(match: re.Match[str]) -> str:
    character = match.group()
    if not is_invisible(character):
        return character
    name = unicodedata.name(character, "control character").lower()
    label = "CR" if character == "\r" else f"U+{ord(character):04X}"
    return f'<span class="odd" title="{name}">{label}</span>'


def _steering(match: re.Match[str]) -> str:
    """Prose needs its joiners and special spaces. It never needs to reorder or hide text."""
    character = match.group()
    harmless = unicodedata.category(character)[0] == "Z" or character in "\u200c\u200d\r"
    return character if harmless else _reveal(match)


def dollars(amount: float) -> str:
    """Write a cost. One that would round to $0.00 must not look as if it were free."""
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"
