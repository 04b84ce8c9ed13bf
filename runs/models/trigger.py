from django.db import models

from runs.models.base import Record
from runs.models.level import Autonomy, Mode
from runs.models.workspace import SavedRunbook, Workspace


class Trigger(Record):
    """A name that starts a run when it is fired: of a service, a runbook or a goal."""

    name = models.CharField(max_length=100, unique=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="triggers")
    service = models.CharField(max_length=64, blank=True)
    mode = models.CharField(max_length=20, choices=Mode, blank=True, help_text="Empty: its own.")
    runbook = models.ForeignKey(SavedRunbook, models.PROTECT, null=True, related_name="triggers")
    goal = models.TextField(blank=True)
    autonomy = models.CharField(max_length=10, choices=Autonomy, default=Autonomy.SEMI)
    cooldown_seconds = models.PositiveIntegerField(default=0)
    cooldown_by = models.CharField(max_length=100, blank=True, help_text="A key of the payload.")
    cron = models.CharField(max_length=200, blank=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    next_at = models.DateTimeField(null=True, db_index=True)
    refusals = models.PositiveIntegerField(default=0)
    last_refusal = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def level_in_force(self) -> Autonomy:
        return Autonomy(self.autonomy).within(self.workspace.max_autonomy)
