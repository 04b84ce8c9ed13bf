"""The tasks of a run's plan."""

from typing import Any

from django.db import models

from runs.models.base import RISK_CHOICES, Record
from runs.models.run import Run
from tools.core.risk import Risk


class TaskStatus(models.TextChoices):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"


OPEN_TASK = (TaskStatus.PENDING, TaskStatus.IN_PROGRESS)
DROPPED = "Dropped from the plan."  # the summary of a task that a later plan left out


class Task(Record):
    """One item of a run's plan."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="tasks", db_index=False)
    key = models.CharField(max_length=100, help_text="Its id in the plan.")
    position = models.PositiveIntegerField(help_text="Tasks run in this order.")
    title = models.CharField(max_length=300)
    done_when = models.TextField(blank=True)
    needs = models.JSONField(default=list)
    check_command = models.TextField(blank=True)
    check_options = models.JSONField(
        default=dict, help_text="The check's other arguments, such as its connections."
    )
    risk = models.CharField(max_length=12, choices=RISK_CHOICES, default=Risk.SAFE.value)
    known_calls = models.JSONField(default=list, help_text="Their fingerprints; a check's last.")
    status = models.CharField(max_length=12, choices=TaskStatus, default=TaskStatus.PENDING)
    agent = models.CharField(max_length=60, blank=True, help_text="For a runbook's step.")
    summary = models.TextField(blank=True)

    accepted = models.BooleanField(default=False, help_text="False until its plan is decided.")
    covered_risk = models.CharField(max_length=12, choices=RISK_CHOICES, blank=True)
    covered_calls = models.JSONField(
        default=list, help_text="Approved with the plan; not yet used."
    )

    class Meta:
        ordering = ["position"]
        indexes = [
            models.Index(fields=["run", "status", "position"]),
            models.Index(fields=["run", "position"]),
        ]
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_task_per_key")]

    def __str__(self) -> str:
        return self.title

    @property
    def check_arguments(self) -> dict[str, Any]:
        """The arguments of its check's `shell` call, or {} if it has no check."""
        return {"command": self.check_command, **self.check_options} if self.check_command else {}

    @property
    def was_dropped(self) -> bool:
        return self.status == TaskStatus.SKIPPED and self.summary == DROPPED
