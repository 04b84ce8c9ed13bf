"""Guards against overwriting a record: one that changed meanwhile, or one whose name is taken.

Services call these while they hold the lock that covers the record.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Model, QuerySet
from django.utils.crypto import salted_hmac

from runs.errors import Conflict, Invalid, NotFound


class Changed(Conflict):
    """The record is no longer as the person saw it."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or "Nothing was saved: someone has changed this meanwhile.")


@dataclass(frozen=True)
class Version:
    """The state of some columns of a row, as a person saw them when they began to edit."""

    row: Model
    columns: Sequence[str]
    digest: str

    @classmethod
    def of(cls, row: Model, columns: Sequence[str]) -> "Version":
        return cls(row, columns, digest_of([getattr(row, column) for column in columns]))

    def as_seen(self, digest: str) -> "Version":
        return replace(self, digest=digest)


def digest_of(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return salted_hmac("helix.version", text, algorithm="sha256").hexdigest()[:24]


def require_unchanged(expected: Version | None) -> None:
    if expected is None:
        return
    model = type(expected.row)
    current = model._default_manager.filter(pk=expected.row.pk).first()
    if current is None:
        raise NotFound(f"Nothing was saved: this {model._meta.verbose_name} has been removed.")
    if Version.of(current, expected.columns).digest != expected.digest:
        raise Changed


def require_free(namesakes: QuerySet[Any], field: str = "name") -> None:
    if namesakes.exists():
        raise Invalid(field, "That name is taken.")
