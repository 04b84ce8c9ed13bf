"""The calls that outside agents ask about at the gate."""

from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.run import Run


class GateRequest(Record):
    """An outside agent's question. Its run's planner makes a call of it."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="gate_requests", db_index=False)
    key = models.CharField(
        max_length=64, help_text="Of the thread and the agent's id for the call."
    )
    digest = models.CharField(max_length=64, help_text="Of the tool and the arguments.")
    tool = models.CharField(max_length=200)
    args = models.JSONField()
    position = models.PositiveIntegerField(null=True, help_text="Of its call, once there is one.")
    polled_at = models.DateTimeField(default=timezone.now)
    withdrawn = models.BooleanField(default=False)
    reported = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "digest"], name="one_gate_request")]
        indexes = [models.Index(fields=["run", "position"])]

    def __str__(self) -> str:
        return self.tool
