"""Conversations: the threads of a workspace, each with its runs, autonomy level and model."""

from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.level import Autonomy, Level, Threshold
from runs.models.workspace import Workspace


class Effort(models.TextChoices):
    """How hard a model reasons. Each provider maps these to the nearest that it has."""

    MINIMAL = "minimal"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh"
    MAX = "max"


class Conversation(Record):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="conversations")
    title = models.CharField(max_length=200, blank=True)
    autonomy = models.CharField(max_length=10, choices=Autonomy, default=Autonomy.SEMI)
    threshold = models.CharField(max_length=10, choices=Threshold, default=Threshold.WRITE)
    stuck_turns = models.PositiveIntegerField(null=True, help_text="Empty: the workspace's.")
    agent = models.CharField(max_length=60, blank=True, help_text="The one that its next run gets.")
    model = models.CharField(max_length=200, blank=True, help_text="Empty: the planner.")
    effort = models.CharField(
        max_length=10, choices=Effort, blank=True, help_text="Empty: the model's own."
    )
    thread = models.CharField(max_length=64, blank=True, db_index=True, help_text="At the gate.")
    in_draft = models.BooleanField(default=False, help_text="Its runs work in a private copy.")
    branch = models.CharField(
        max_length=200, blank=True, help_text="Where its drafts begin. Empty: the workspace's."
    )
    forked_from = models.ForeignKey(
        "runs.Call",
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="The last step of another conversation that it shares.",
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title or "New conversation"

    @property
    def level_in_force(self) -> Level:
        """The level that the next call gets: the chosen one, within the workspace's caps."""
        return Level(
            Autonomy(self.autonomy).within(self.workspace.max_autonomy),
            Threshold(self.threshold).within(self.workspace.max_threshold),
        )
