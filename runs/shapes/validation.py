"""Checks on what people enter.

Most take a field's name and its value. They return the value to store, or raise Invalid.
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from pathlib import PurePosixPath
from zoneinfo import available_timezones

import httpx
from django.utils import timezone

from runs.errors import Invalid
from tools.clones.sources import is_branch_name
from tools.core import hosts
from tools.core.text import storable, suggest
from tools.core.validation import InvalidArguments

LONGEST_TEXT = 100_000


def text(field: str, value: str, *, limit: int = LONGEST_TEXT, required: bool = True) -> str:
    if required and not value.strip():
        raise Invalid(field, "This field cannot be empty. Enter some text.")
    if len(value) > limit:
        raise Invalid(
            field,
            f"The text has {len(value):,} characters, and the limit is {limit:,}. Shorten it.",
        )
    return storable(value)


def one_of(field: str, value: str, choices: Iterable[str]) -> str:
    known = [str(choice) for choice in choices]
    if value not in known:
        raise Invalid(field, f"The value {value[:40]!r} is not known. {suggest(value, known)}")
    return value


def whole_number(field: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise Invalid(field, f"Enter a whole number from {least:,} to {most:,}.")
    return value


def time_zone(field: str, value: str) -> str:
    if value != "UTC" and value not in (zones := available_timezones()):
        city = f"/{value.strip().replace(' ', '_')}".lower()
        near = sorted(zone for zone in zones if zone.lower().endswith(city))
        near = near or get_close_matches(value[:100], zones, n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise Invalid(field, f"Unknown time zone. Use a name such as Europe/Paris.{hint}")
    return value


def model_name(field: str, value: str) -> str:
    value = text(field, value.strip(), limit=200)
    if not re.fullmatch(r"[\w/-]+:\S+", value):
        raise Invalid(field, "Use the form provider:name, such as ollama:qwen3.")
    return value


def future(field: str, moment: datetime | None) -> datetime | None:
    if moment is not None and moment <= timezone.now():
        raise Invalid(field, "That time is in the past. Choose a later one.")
    return moment


def inner_folder(field: str, value: str) -> str:
    """Return the path of a folder in a workspace, relative to it and without a trailing slash."""
    path = PurePosixPath(text(field, value.strip(), limit=500))
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise Invalid(
            field, f"{value[:60]!r} is not a folder of the project. Write it like data/raw."
        )
    return str(path)


def host(field: str, value: str) -> str:
    name = value.strip().lower()
    if len(name) > 260 or not hosts.PATTERN.fullmatch(name):
        examples = "example.com, *.example.com or localhost:9090"
        raise Invalid(field, f"Replace {storable(name[:60])!r} with a host such as {examples}.")
    return name


def url(field: str, value: str) -> str:
    address = text(field, value.strip(), limit=2000)
    if not re.fullmatch(r"https?://[^/\s?#]*[^/\s?#@]([/?#]\S*)?", address):
        raise Invalid(field, "Enter an address that begins with http:// or https://.")
    try:
        port = httpx.URL(address).port
    except (httpx.InvalidURL, UnicodeError) as error:
        raise Invalid(field, f"This address cannot be used. {str(error)[:200]}.") from None
    if port is not None and not 0 < port < 65536:
        raise Invalid(field, "The port must be a number from 1 to 65535.")
    return address


def name(field: str, value: str, limit: int = 60) -> str:
    if not re.fullmatch(rf"[\w-]{{1,{limit}}}", value):
        raise Invalid(field, f"Use up to {limit} letters, digits, _ and -.")
    return value


def variables(field: str, given: Mapping[str, str]) -> dict[str, str]:
    for key, value in given.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key):
            raise Invalid(
                field,
                f"A variable cannot be named {storable(key)!r}. "
                "Use letters, digits and _, and do not begin with a digit.",
            )
        if storable(value) != value or len(value) > 30_000:
            raise Invalid(field, f"The value of {key} is too long, or holds a NUL. Correct it.")
    return dict(given)


def headers(field: str, given: Mapping[str, str]) -> dict[str, str]:
    for key, value in given.items():
        if not re.fullmatch(r"[\w-]+: [ -~]+", f"{key}: {value}", re.ASCII):
            raise Invalid(
                field,
                f"The header {storable(key)[:60]!r} is not valid. "
                "Use a name of letters, digits and -, and a value that is one line of ASCII.",
            )
    return dict(given)


def host_of(address: str) -> str:
    """Return a URL's host, which is safe to show when its other parts may be secret."""
    return "".join(re.split("[/?#]", address)[2:3]).rpartition("@")[2][:300]


def words(field: str, given: str | Sequence[str]) -> list[str]:
    """Return a list of words. A text is split as the shell would split it."""
    try:
        found = shlex.split(given) if isinstance(given, str) else list(given)
    except ValueError as error:
        raise Invalid(
            field,
            f"The text cannot be read: {str(error).lower()}. Check its quotes and backslashes.",
        ) from None
    text(field, " ".join(found), limit=4000, required=False)
    return [storable(word) for word in found]


def as_sentence(error: Exception) -> str:
    """Word a tool's refusal as the cause of an Invalid."""
    return f"Correct the arguments: {error}" if isinstance(error, InvalidArguments) else str(error)


def shallow(value: object, levels_left: int = 50) -> None:
    """Raise RecursionError if parsed JSON is nested too deeply, as the parser itself would."""
    if isinstance(value, dict | list):
        if not levels_left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            shallow(item, levels_left - 1)


def branch(field: str, value: str) -> str:
    """An empty name stands for the default."""
    name = text(field, value.strip(), limit=200, required=False)
    if name and not is_branch_name(name):
        raise Invalid(field, f"Git does not allow a branch to be named {name[:60]!r}.")
    return name
