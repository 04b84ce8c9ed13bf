"""Runs, and what a run remembers about files."""

from enum import StrEnum
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.attachment import WithAttachments
from runs.models.base import Record
from runs.models.conversation import Conversation
from runs.models.draft import Draft, folder_of_draft
from runs.models.level import Mode
from runs.models.run_kind import RunKind, kind_of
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
ACTIVE = tuple(status for status in RunStatus if status not in FINAL)
AT_WORK = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.SLEEPING)  # it goes on by itself


class Ending(StrEnum):
    DONE = "done"
    PARTIAL = "partial"  # a part of the goal is met
    BLOCKED = "blocked"


SHORT_ENDINGS = (Ending.PARTIAL, Ending.BLOCKED)  # their runs have the status failed


class Request(models.TextChoices):
    """What a person asked of a run while a driver held it."""

    PAUSE = "pause"
    CANCEL = "cancel"


class Run(Record, WithAttachments):
    """One goal being pursued. Only a Journal writes to it once it exists."""

    UNCHANGED = "0" * 16

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="runs")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="runs")
    draft = models.ForeignKey(
        Draft, models.PROTECT, null=True, related_name="runs", help_text="Set when it begins work."
    )
    title = models.CharField(max_length=200)
    planner = models.CharField(max_length=100)
    goal = models.TextField(blank=True)
    runbook = models.TextField(blank=True)
    inputs = models.JSONField(default=dict)
    started_by = models.CharField(max_length=200)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    idempotency_key = models.CharField(max_length=64, blank=True, help_text="Hashed, per user.")
    request_hash = models.CharField(max_length=64, blank=True)
    trigger = models.CharField(max_length=100, blank=True, help_text="The one that started it.")
    trigger_depth = models.PositiveIntegerField(default=0, help_text="Runs that led to that.")
    cooldown = models.CharField(
        max_length=32, blank=True, help_text="Equal for those that share one."
    )
    mode = models.CharField(max_length=20, choices=Mode, blank=True, help_text="Of a service.")

    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    root = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    depth = models.PositiveIntegerField(default=0)
    delegated_by = models.ForeignKey(
        "runs.Call", models.PROTECT, null=True, related_name="+", db_index=False
    )
    tool_limit = models.JSONField(null=True, help_text="For a child: its parent's tools.")
    agent = models.CharField(max_length=60, blank=True, help_text="The one that is at work.")

    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.QUEUED)
    request = models.CharField(max_length=10, choices=Request, blank=True)
    wake_at = models.DateTimeField(null=True)
    budget = models.JSONField()
    usage = models.JSONField()
    input_tokens = models.PositiveBigIntegerField(default=0, help_text="Of its own requests.")
    cached_tokens = models.PositiveBigIntegerField(default=0, help_text="Of those, from a cache.")
    context = models.JSONField(null=True, help_text="Its last turn's model, tokens and window.")
    recon = models.TextField(blank=True, help_text="The workspace as it was found.")
    connections = models.JSONField(default=list, help_text="Whose first use was approved.")
    step_by_step = models.BooleanField(default=False)
    just_rejected = models.CharField(max_length=20, blank=True, help_text="The id of a call.")
    chosen_model = models.CharField(
        max_length=200, blank=True, help_text="The one that `outages` and the limit are about."
    )
    outages = models.PositiveIntegerField(default=0, help_text="Failed requests in a row.")
    request_limit = models.PositiveIntegerField(
        null=True, help_text="Bytes; learnt from a refusal."
    )
    objections = models.PositiveIntegerField(default=0, help_text="The critic's, in a row.")
    watch = models.JSONField(default=dict, help_text="How it has fared since its last progress.")
    state = models.CharField(max_length=16, default=UNCHANGED, help_text="Of what it has changed.")
    warnings = models.JSONField(default=list)
    hosting = models.JSONField(null=True, help_text="Where its hosted agent's session stands.")
    restored = models.BooleanField(default=False, help_text="From a backup, while unfinished.")
    result = models.JSONField(null=True)

    seq = models.PositiveIntegerField(default=0, help_text="Of its last event.")
    head = models.CharField(max_length=32, blank=True, help_text="Where its audit chain ends.")
    last_call = models.PositiveIntegerField(default=0, help_text="The number of its last call.")
    driver = models.CharField(max_length=20, blank=True, help_text="Who holds it while it runs.")
    crashes = models.PositiveIntegerField(default=0, help_text="Of its workers, at this step.")
    epoch = models.PositiveIntegerField(default=0, help_text="Raised when it changes hands.")

    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    pruned_at = models.DateTimeField(null=True, help_text="Its outputs and files were removed.")

    class Meta:
        indexes = [
            models.Index(fields=["status", "wake_at"]),
            models.Index(
                fields=["status", "workspace", "crashes", "created_at"], name="runs_in_their_turn"
            ),
            models.Index(fields=["created_at"]),
            models.Index(fields=["workspace", "created_at"]),
            models.Index(fields=["conversation", "created_at"], name="runs_of_a_thread"),
            models.Index(fields=["cooldown", "created_at"]),
        ]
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
    def kind(self) -> RunKind:
        return kind_of(self.planner)

    @property
    def folder(self) -> Path:
        """The folder in which the run's calls work. Use this instead of `workspace.root`."""
        return folder_of_draft(self.draft_id).tree if self.draft_id else self.workspace.root

    @property
    def is_final(self) -> bool:
        return self.status in FINAL

    @property
    def ending(self) -> str:
        """How its planner said that it ended: done, partial or blocked. It is "" if none did."""
        return str((self.result or {}).get("ending", ""))

    @property
    def shown_status(self) -> str:
        """The word that people are shown: the status, or why a failed run did not get further."""
        return self.ending if self.status == RunStatus.FAILED and self.ending else self.status

    @property
    def outage(self) -> str:
        """Why its model could not answer, if that is why it last went to sleep."""
        changes = self.events.filter(type="run.status").order_by("-seq")[:3]
        sleeps = (each.data for each in changes if each.data["status"] == RunStatus.SLEEPING)
        return str(next(sleeps, {}).get("reason") or "") if self.outages else ""

    @property
    def family_id(self) -> str:
        """The id of the top-level run that it is, or descends from."""
        return self.root_id or self.pk

    def descendants(self) -> models.QuerySet["Run"]:
        """There are at most two generations below a run."""
        return Run.objects.filter(models.Q(parent=self) | models.Q(root=self))


class Mark(models.TextChoices):
    CREATED = "created"  # the run made the file, so deleting it loses nothing
    REJECTED = "rejected"  # a person refused a change to it, so any other change asks


class PathMark(models.Model):
    """What a run has to remember about a file."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="marks", db_index=False)
    mark = models.CharField(max_length=10, choices=Mark)
    path = models.TextField()
    content = models.TextField(blank=True, help_text="The hash of what the run put there.")

    class Meta:
        indexes = [models.Index(fields=["run", "mark"])]

    def __str__(self) -> str:
        return f"{self.path} was {self.mark}"
