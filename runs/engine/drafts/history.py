"""What has been applied to a draft: by its calls, and by Helix."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from runs.models import Call, CallKind, Draft
from tools.base import Effect
from tools.drafts.changes import Applied, History


class Given(BaseModel):
    """An item of `Draft.given`."""

    change_set: str
    at: datetime
    stands: bool = True
    rebases: bool = False


def given_now(applied: Applied) -> dict[str, Any]:
    return Given(**vars(applied), at=timezone.now()).model_dump(mode="json")


def given_to(draft: Draft) -> list[Given]:
    return [Given(**each) for each in draft.given]


def calls_in(draft: Draft) -> QuerySet[Call]:
    return Call.objects.filter(run__draft=draft).exclude(kind=CallKind.MERGE)


def history_of(draft: Draft, *, as_of: datetime | None = None) -> History:
    """With `as_of`, the later change sets are included as if they had been undone."""
    given = given_to(draft)
    timed = applied_by(calls_in(draft), as_of)
    for each in given:
        is_later = as_of is not None and each.at > as_of
        applied = Applied(each.change_set, each.stands and not is_later, each.rebases)
        timed.append((each.at, applied))
    return History([applied for _, applied in sorted(timed, key=lambda pair: pair[0])])


def applied_by(calls: QuerySet[Call], as_of: datetime | None) -> list[tuple[datetime, Applied]]:
    """List the calls' change sets. One that is being applied just now does not stand yet."""
    under_way = Q(effect=Effect.CHANGE_SET, finished_at=None)
    began = calls.filter(Q(applied_at__isnull=False) | under_way).exclude(change_set="")
    rows = list(began.values_list("change_set", "applied_at", "undone_at"))
    now = timezone.now()
    timed = []
    for change_set, applied_at, undone_at in rows:
        was_applied = applied_at is not None and (as_of is None or applied_at <= as_of)
        was_undone = undone_at is not None and (as_of is None or undone_at <= as_of)
        timed.append((applied_at or now, Applied(change_set, was_applied and not was_undone)))
    return sorted(timed, key=lambda pair: pair[0])
