"""Finding the secret values in a file, and taking them out of any text."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

import yaml
from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from tools.core.encoding import decode
from tools.workspace.paths import is_configuration

_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])["']?(?P<name>[A-Za-z_][\w.-]{0,100})["']?[ \t]*(?:=|:(?!//))[ \t]*
        (?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>[^']*)'|(?P<bare>[^\s{\[][^\r\n]*))""",
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NETRC_PASSWORD = re.compile(r"\bpassword[ \t]+([^\s=:]\S*)")
_KEY_LINE = re.compile(r"^[A-Za-z0-9+/]{16,}={0,2}(?=\r?$)", re.MULTILINE)
_SECRET_NAME = re.compile(
    r"key|token|secret|pass|pwd|cred|auth|private|salt|dsn|hook|(pw|(?<![a-z])pin)(?![a-z])", re.I
)
# Settings that sit beside the secrets: words, numbers, paths, hosts and bare addresses.
_SETTING = re.compile(
    r"[a-z]{1,15}([_. ,-]+[a-z]{1,15}){0,2}\d?|[A-Z][a-z]+(/[A-Z]\w+)?|[A-Z]{1,8}|[\d.,:]{1,15}"
    r"|[.~]?/[\w./-]*|[a-z+]+://[\w.:-]*(/[\w./-]{0,24})?|[\w-]+(\.[a-z][\w-]*)+(:\d+)?"
)
# Redacting these wherever they stand would make source code unreadable and hide nothing.
_COMMON = frozenset(
    {"true", "false", "none", "null", "password", "secret", "postgres", "mysql", "redis", "admin"}
    | {"root", "test", "testing", "example", "default", "development", "local", "user", "token"}
    | {"localhost", "127.0.0.1"}
)
_SHORTEST = 4


def can_be_hidden(value: str) -> bool:
    """Whether it can be redacted wherever it stands, without garbling other text."""
    return len(value) >= _SHORTEST and value.lower() not in _COMMON


def secret_values(file_name: str, data: bytes) -> dict[str, str]:
    """The values to redact for a secret file, each with the label that stands in for it."""
    document = decode(data)
    if document is None:
        return {}
    name = file_name.rpartition("/")[2]
    pairs = [*_assignments(document.text), *_leaves(name, document.text)]
    if is_configuration(name):
        pairs = [pair for pair in pairs if _SECRET_NAME.search(pair[0])]
    values = {
        value: label for label, text, whole in pairs for value in _worth_hiding(label, text, whole)
    }
    for line in _unnamed(name, document.text):
        if can_be_hidden(line):
            values.setdefault(line, name)
    return values


def _assignments(text: str) -> Iterator[tuple[str, str, str]]:
    """Each name with its value, and with the whole assignment as it is written."""
    for match in _ASSIGNMENT.finditer(text):
        value = match["double"] or match["single"] or (match["bare"] or "").split(" #")[0].strip()
        yield match["name"], value, match.group().strip()


def _leaves(file_name: str, text: str) -> Iterator[tuple[str, str, str]]:
    """The same for JSON and YAML, whose values need not stand beside their names."""
    if not (file_name.endswith((".yml", ".yaml")) or text.lstrip().startswith("{")):
        return
    # For each open collection: its latest key, and whether a key comes next. Lists have none.
    nesting: list[tuple[str, bool | None]] = [("value", None)]
    with suppress(yaml.YAMLError, UnicodeError):
        for event in yaml.parse(
            text.replace("\t", " "), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        ):
            name, wants_key = nesting[-1]
            if isinstance(event, yaml.CollectionEndEvent):
                nesting.pop()
            elif isinstance(event, yaml.NodeEvent):
                value = getattr(event, "value", "")
                nesting[-1] = (
                    value if wants_key else name,
                    None if wants_key is None else not wants_key,
                )
                if isinstance(event, yaml.CollectionStartEvent):
                    nesting.append((name, isinstance(event, yaml.MappingStartEvent) or None))
                elif not wants_key:
                    yield name[:100], value.strip(), ""


def _worth_hiding(name: str, value: str, assignment: str) -> Iterator[str]:
    if not _SECRET_NAME.search(name):
        if len(value) >= 2 * _SHORTEST and not _SETTING.fullmatch(value):
            yield value
    elif can_be_hidden(value):
        yield value
        lines = re.split(r"\\n|\r?\n", value)
        yield from (line for line in lines if len(line) >= 8 and not line.startswith("-----"))
    elif assignment and value.lower() not in ("", "true", "false", "0", "1", "|", ">", "|-", ">-"):
        yield assignment


def _unnamed(file_name: str, text: str) -> Iterator[str]:
    for pattern in (_URL_PASSWORD, _NETRC_PASSWORD):
        yield from pattern.findall(text)
    yield from _KEY_LINE.findall(text)
    if file_name in (".pgpass", ".htpasswd"):
        yield from (line.rpartition(":")[2] for line in text.splitlines())
    elif len(words := text.split()) == 1 and not _ASSIGNMENT.match(text):
        yield words[0]


class Redactor:
    """Replaces known secret values with `[redacted:LABEL]`."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values

    def including(self, values: Mapping[str, str]) -> "Redactor":
        return Redactor({**values, **self.values}) if values else self

    def redact(self, text: str) -> str:
        if not self._marks:
            return text
        data = _as_bytes(text)
        pieces, done = [], 0
        for _, start, end in self._finder.find_matches_as_indexes(data):
            pieces += [_as_text(data[done:start]), self._marks[_as_text(data[start:end])]]
            done = end
        return "".join([*pieces, _as_text(data[done:])]) if pieces else text

    def redact_fragment(self, text: str) -> str:
        """For text cut from a longer one: also drops a piece of a value at either end."""
        text = self.redact(text)
        for form in self._marks:
            text = text[_unfinished(form[::-1], text[: len(form)][::-1]) :]
            text = text[: len(text) - _unfinished(form, text)]
        return text

    def mark_in(self, text: str) -> str | None:
        """One of our stand-ins that `text` contains, if any."""
        return next((mark for mark in set(self._marks.values()) if mark in text), None)

    @cached_property
    def _finder(self) -> BytesAhoCorasick:
        """Finds all the values in one pass, however many there are. The longest of two wins."""
        forms = map(_as_bytes, self._marks)
        return BytesAhoCorasick(forms, MatchKind.LeftmostLongest, Implementation.ContiguousNFA)

    @cached_property
    def _marks(self) -> dict[str, str]:
        return {
            form: f"[redacted:{label}]"
            for value, label in self.values.items()
            for form in (value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1])
            if form
        }


def _unfinished(value: str, text: str) -> int:
    """The length of the longest beginning of `value` that `text` ends with. Under 3 counts as 0."""
    start = text.find(value[:3], max(len(text) - len(value) + 1, 0))
    while start >= 0 and not value.startswith(text[start:]):
        start = text.find(value[:3], start + 1)
    return len(text) - start if start >= 0 else 0


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _as_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
