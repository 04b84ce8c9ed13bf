"""Carrying out each submission of a form once, however often the browser sends it.

A submission is known by its fingerprint, which is made of the form's random token and all that was
entered. The fingerprint is never stored, and it is the key that encrypts the outcome. So a new API
token in an outcome can be read only by whoever sends that very form again.
"""

import json
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from runs.data import vault
from runs.errors import Conflict
from runs.models import Submission

_KEPT_FOR = timedelta(days=30)
_LONGEST_ACTION = timedelta(seconds=60)
_POLL_SECONDS = 0.05


class OutcomeUnknown(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "This form was sent before, but Helix was interrupted and does not know whether it "
            "took effect. Check that in another tab before you send it again."
        )


@dataclass(frozen=True)
class Earlier:
    """What came of the first sending."""

    outcome: dict[str, Any]
    age: timedelta  # when the repeat arrived, however long it then had to wait


def claim(fingerprint: str) -> Earlier | None:
    """Return None if the caller is the first, and must then call `finish` or `release`.

    A repeat waits for the first sending to end, and returns its outcome.
    """
    arrived = timezone.now()
    Submission.objects.filter(created_at__lt=arrived - _KEPT_FOR).delete()
    while True:
        row, is_first = Submission.objects.get_or_create(key=_key(fingerprint))
        if is_first:
            return None
        if row.sealed_outcome:
            return _read(row, fingerprint, arrived)
        if timezone.now() - row.created_at > _LONGEST_ACTION:
            raise OutcomeUnknown
        time.sleep(_POLL_SECONDS)


def finish(fingerprint: str, outcome: dict[str, Any]) -> None:
    _row(fingerprint).update(sealed_outcome=vault.seal(json.dumps(outcome), fingerprint))


def release(fingerprint: str) -> None:
    """Nothing was done, so the same submission may be tried again."""
    _row(fingerprint).delete()


def abandon(fingerprint: str) -> None:
    """The action was interrupted and may have happened. A repeat need not wait for it."""
    _row(fingerprint).update(created_at=timezone.now() - _LONGEST_ACTION)


def look_up(fingerprint: str) -> Earlier | None:
    row = _row(fingerprint).exclude(sealed_outcome="").first()
    return _read(row, fingerprint, timezone.now()) if row else None


def _read(row: Submission, fingerprint: str, arrived: datetime) -> Earlier:
    outcome = json.loads(vault.unseal(row.sealed_outcome, fingerprint))
    return Earlier(outcome, arrived - row.created_at)


def _row(fingerprint: str) -> QuerySet[Submission]:
    return Submission.objects.filter(key=_key(fingerprint))


def _key(fingerprint: str) -> str:
    return salted_hmac("helix.submission", fingerprint, algorithm="sha256").hexdigest()
