"""Checks on input that several services share."""

import re
from datetime import datetime

from django.db.models import TextChoices
from django.utils import timezone

from runs.errors import Invalid
from tools import hosts
from tools.text import storable, suggest

LONGEST_TEXT = 100_000


def text(field: str, value: str, *, limit: int = LONGEST_TEXT, required: bool = True) -> str:
    if required and not value.strip():
        raise Invalid(field, "cannot be empty.")
    if len(value) > limit:
        raise Invalid(field, f"has {len(value):,} characters, and the limit is {limit:,}.")
    return storable(value)


def one_of(field: str, value: str, choices: type[TextChoices]) -> str:
    if value not in choices.values:
        raise Invalid(field, f"{value[:40]!r} is not known. {suggest(value, choices.values)}")
    return value


def stuck_turns(value: int) -> int:
    if not isinstance(value, int) or not 1 <= value <= 1000:
        raise Invalid("stuck_turns", "must be from 1 to 1,000.")
    return value


def model_name(field: str, value: str) -> str:
    name = text(field, value.strip(), limit=200)
    if not re.fullmatch(r"[\w/-]+:\S+", name):
        raise Invalid(field, "must have the form provider:name, such as ollama:qwen3.")
    return name


def future(field: str, moment: datetime | None) -> datetime | None:
    if moment is not None and moment <= timezone.now():
        raise Invalid(field, "is in the past.")
    return moment


def host(field: str, value: str) -> str:
    name = value.strip().lower()
    if len(name) > 260 or not hosts.PATTERN.fullmatch(name):
        cause = "must be a host such as example.com, *.example.com or localhost:9090."
        raise Invalid(field, f"{storable(name[:60])!r} {cause}")
    return name


def url(field: str, value: str) -> str:
    address = text(field, value.strip(), limit=2000)
    if not re.fullmatch(r"https?://[^/\s?#]*[^/\s?#@]([/?#]\S*)?", address):
        raise Invalid(field, "must be an address that begins with http:// or https://.")
    return address
