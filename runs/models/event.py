"""The audit trail: events, and the end of the installation's ledger."""

import json
from functools import cached_property
from typing import Any

from django.db import models

from runs.models.run import Run

HELIX = "helix"  # the actor of whatever no person did


def _sparse_index(column: str) -> models.Index:
    present = models.Q(**{f"{column}__isnull": False})
    return models.Index(fields=[column, "id"], condition=present, name=f"events_by_{column}")


class Event(models.Model):
    """An entry in the append-only record of a run, or of the installation if it has no run.

    Within each record, `seq` counts from 1 without gaps, and `mac` chains an event to the one
    before.
    """

    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    type = models.CharField(max_length=40)
    at = models.DateTimeField()
    actor = models.CharField(max_length=200)
    # Text, as a JSON column need not give back the very bytes that were signed.
    text = models.TextField(db_column="data")
    mac = models.CharField(max_length=32)

    # What the audit filters on. They are null where they do not apply, to stay out of the indexes.
    workspace = models.CharField(max_length=20, null=True)  # noqa: DJ001
    tool = models.CharField(max_length=200, null=True)  # noqa: DJ001
    risk = models.CharField(max_length=12, null=True)  # noqa: DJ001
    choice = models.CharField("decision", max_length=20, null=True)  # noqa: DJ001

    class Meta:
        indexes = [
            models.Index(fields=["at"], name="events_by_time"),
            models.Index(fields=["actor", "id"], name="events_by_actor"),
            *map(_sparse_index, ("workspace", "tool", "risk", "choice")),
        ]
        constraints = [
            models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_seq"),
            models.UniqueConstraint(
                fields=["seq"], condition=models.Q(run=None), name="one_entry_per_seq"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.type}"

    @cached_property
    def data(self) -> dict[str, Any]:
        parsed: dict[str, Any] = json.loads(self.text)
        return parsed


class Ledger(models.Model):
    """The end of the installation's own events. This single row is also their lock."""

    seq = models.PositiveIntegerField(default=0)
    head = models.CharField(max_length=32, blank=True)

    def __str__(self) -> str:
        return f"{self.seq} entries"
