"""Checks on input that several services share."""

import re

from django.db.models import TextChoices

from runs.errors import Invalid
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
