from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.conversation import Conversation
from runs.models.workspace import Workspace


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"  # a card is open
    SLEEPING = "sleeping"  # until `wake_at`
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


FINAL = (RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.CANCELLED)


class Request(models.TextChoices):
    """What a person asked of a run while a driver held it."""

    PAUSE = "pause"
    CANCEL = "cancel"


class Run(Record):
    """One goal being pursued. Only a Journal writes to it once it exists."""

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="runs")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="runs")
    title = models.CharField(max_length=200)
    planner = models.CharField(max_length=100)
    goal = models.TextField(blank=True)
    runbook = models.TextField(blank=True)
    inputs = models.JSONField(default=dict)
    started_by = models.CharField(max_length=200)
    idempotency_key = models.CharField(max_length=64, blank=True, help_text="Hashed, per user.")
    request_hash = models.CharField(max_length=64, blank=True)

    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.QUEUED)
    request = models.CharField(max_length=10, choices=Request, blank=True)
    wake_at = models.DateTimeField(null=True)
    budget = models.JSONField()
    usage = models.JSONField()
    recon = models.TextField(blank=True, help_text="The workspace as it was found.")
    step_by_step = models.BooleanField(default=False)
    just_rejected = models.CharField(max_length=20, blank=True, help_text="The id of a call.")
    outages = models.PositiveIntegerField(default=0, help_text="Failed requests in a row.")
    result = models.JSONField(null=True)

    seq = models.PositiveIntegerField(default=0, help_text="Of its last event.")
    last_call = models.PositiveIntegerField(default=0, help_text="The number of its last call.")
    driver = models.CharField(max_length=20, blank=True, help_text="Who holds it while it runs.")
    epoch = models.PositiveIntegerField(default=0, help_text="Raised when it changes hands.")

    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "wake_at"]), models.Index(fields=["created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_run_per_key",
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/runs/{self.id}/"

    @property
    def is_final(self) -> bool:
        return self.status in FINAL


class Mark(models.TextChoices):
    CREATED = "created"  # the run made the file, so deleting it loses nothing
    REJECTED = "rejected"  # a person refused a change to it, so any other change asks


class PathMark(models.Model):
    """What a run has to remember about a file."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="marks", db_index=False)
    mark = models.CharField(max_length=10, choices=Mark)
    path = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["run", "mark"])]

    def __str__(self) -> str:
        return f"{self.path} was {self.mark}"
