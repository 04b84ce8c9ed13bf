"""Reading YAML as people mean it: with line numbers, within limits, and without guessing types.

A plain value is a number or a boolean only if JSON would write it the same way. So `no`, `1.10`
and `08` stay text, and any value can be turned back into exactly the text that was typed.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from tools.core.text import UNSTORABLE, storable
from tools.core.validation import Where, explain

M = TypeVar("M", bound=BaseModel)

MOST_LEVELS = 20
MOST_NODES = 100_000
MOST_CHARACTERS = 8_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_NUMBER_SIGN = re.compile(r"\s+#[0-9]")
_HINTS = {
    "^```": "Leave out Markdown's fences.",
    r"\$\{\{": "Put a value that contains ${{ }} in quotes.",
    r":\s.*:\s": "Put a value that contains a colon in quotes.",
    r":\s+[\[{*&@`%]": "Put text that begins with a sign in quotes.",
}


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line


class Keyword(str):
    """A plain `True`, `FALSE` or `Null`. It is text here, but not to most readers of YAML."""


@dataclass(frozen=True)
class Document:
    value: Any
    lines: dict[Where, int]

    def parse(self, model: type[M]) -> M:
        """Validate the document against `model`. Raises Unreadable."""
        try:
            return model.model_validate({} if self.value is None else self.value)
        except ValidationError as error:
            raise self.error(*explain(model, error)[0]) from None

    def error(self, where: Where, cause: str) -> Unreadable:
        """Make an error at the line of `where`, or of the nearest value that contains it."""
        known = (where[:length] for length in range(len(where), -1, -1))
        line = next((self.lines[place] for place in known if place in self.lines), 1)
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in where).lstrip(".")
        return Unreadable(line, f"{place}: {cause}" if place else cause)


@dataclass(frozen=True)
class _Node:
    value: Any
    nodes: int
    characters: int
    levels: int


def read(text: str) -> Document:
    text = text.removeprefix("\ufeff")
    try:
        return _Reader(text).document()
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise Unreadable(line, "is not in the file's encoding. Save it all as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        if "quoted scalar" in str(error.context) and "unexpected" in str(error.problem):
            raise Unreadable(_line_at(error.context_mark), "a quote is never closed.") from None
        line = _line_at(error.problem_mark)
        raise Unreadable(line, f"this is not valid YAML: {_explain(error, text, line)}") from None
    except yaml.YAMLError as error:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
        cause = "has a control character, which YAML does not allow. Is the file saved as UTF-8?"
        raise Unreadable(line, cause) from None


def as_text(value: object) -> str:
    """Return a value as the text that was typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_number(value: object) -> object:
    """Convert text such as `08` or `0.50` where a number is expected. Other values are kept."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value) if "." in value else int(value)
    return value


def _explain(error: yaml.MarkedYAMLError, text: str, line: int) -> str:
    source = "".join(text.split("\n")[line - 1 : line])
    if "\t" in source[: len(source) - len(source.lstrip())]:
        return "it is indented with a tab. Use spaces."
    for number, near in list(enumerate(text.split("\n", line)[:line], 1))[-2:]:
        if "\xa0" in near:
            return f"line {number} has a no-break space, as text from a web page may. Retype it."
    if "nesting depth" in str(error.problem):  # the parser's own limit, which is far above ours
        return f"it is nested more than {MOST_LEVELS} levels deep."
    hint = next((hint for sign, hint in _HINTS.items() if re.search(sign, source[:1000])), "")
    return f"{error.problem}. {hint}".rstrip()


class _Reader:
    """Builds values from the parser's events, counting what aliases expand to as it goes."""

    def __init__(self, text: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text.encode(), _Loader)
        self.source = re.split(r"\r\n|[\r\n\x85\u2028\u2029]", text)
        self.anchors: dict[str, _Node] = {}
        self.unused: dict[str, int] = {}  # anchors on text, with their lines
        self.lines: dict[Where, int] = {}

    def document(self) -> Document:
        values: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if values:
                    raise Unreadable(_line(event), "a second document begins. Give only one.")
                values.append(self.node(event, ()).value)
        for name, line in self.unused.items():
            cause = f"no alias uses &{name}. If it is part of the text, put that in quotes."
            raise Unreadable(line, cause)
        return Document(values[0] if values else None, self.lines)

    def node(self, event: Any, where: Where) -> _Node:
        self.lines.setdefault(where, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(
                    _line(event), f"the alias *{event.anchor} has no anchor before it."
                )
            self.unused.pop(event.anchor, None)
            return _within_limits(self.anchors[event.anchor], event, where)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            cause = f"the tag {event.tag} is not supported. Put text that begins with ! in quotes."
            raise Unreadable(_line(event), cause)
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(self.scalar(event), 1, len(event.value), 0)
        else:
            _within_limits(_Node(None, 1, 0, 1), event, where)
            node = self.collection(event, where)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def scalar(self, event: Any) -> Any:
        text, end = _text_of(event), event.end_mark
        if event.anchor:
            self.unused[event.anchor] = _line(event)
        if event.style or event.tag:
            return text
        if text and _NUMBER_SIGN.match(self.source[end.line], end.column):
            cause = "a comment begins at the #. Put the value in quotes, or a space after the #."
            raise Unreadable(end.line + 1, cause)
        return _resolve(text)

    def collection(self, start: Any, where: Where) -> _Node:
        is_mapping = isinstance(start, yaml.MappingStartEvent)
        items: dict[str | int, Any] = {}
        total = _Node(None, 1, 0, 1)
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            key = self.key(event, items, where) if is_mapping else len(items)
            child = self.node(next(self.events) if is_mapping else event, (*where, key))
            items[key] = child.value
            nodes, characters = total.nodes + child.nodes, total.characters + child.characters
            total = _Node(None, nodes, characters, max(total.levels, child.levels + 1))
            _within_limits(total, event, where)
        value = _merged(items, start) if is_mapping else list(items.values())
        return _Node(value, total.nodes, total.characters, total.levels)

    def key(self, event: Any, items: dict[str | int, Any], where: Where) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise Unreadable(_line(event), "a key must be plain text.")
        key = _text_of(event)
        if key in items:
            first = self.lines[(*where, key)]
            raise Unreadable(_line(event), f"the key {key!r} is already given on line {first}.")
        self.lines[(*where, key)] = _line(event)
        return key


def _line(event: Any) -> int:
    return _line_at(event.start_mark)


def _line_at(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


def _text_of(event: Any) -> str:
    text: str = event.value
    if storable(text) != text:
        raise Unreadable(_line(event), f"it {UNSTORABLE}")
    return text


def _within_limits(node: _Node, event: Any, where: Where) -> _Node:
    if len(where) + node.levels > MOST_LEVELS:
        raise Unreadable(_line(event), f"is nested more than {MOST_LEVELS} levels deep.")
    if node.nodes > MOST_NODES or node.characters > MOST_CHARACTERS:
        limits = f"{MOST_NODES:,} nodes or {MOST_CHARACTERS:,} characters"
        raise Unreadable(_line(event), f"has more than {limits}, with its aliases expanded.")
    return node


def _merged(items: dict[str | int, Any], event: Any) -> dict[str | int, Any]:
    bases = items.pop("<<", [])
    merged: dict[str | int, Any] = {}
    for base in reversed(bases) if isinstance(bases, list) else [bases]:  # the first one wins
        if not isinstance(base, dict):
            raise Unreadable(_line(event), "`<<` can only merge mappings.")
        merged |= base
    return merged | items


def _resolve(text: str) -> Any:
    if text in ("", "~"):
        return None
    if text in ("True", "TRUE", "False", "FALSE", "Null", "NULL"):
        return Keyword(text)
    if len(text) > 30 or text[0] not in "-0123456789tfn":
        return text
    try:
        value = json.loads(text, parse_constant=str)
    except ValueError:
        return text
    return value if json.dumps(value) == text else text
