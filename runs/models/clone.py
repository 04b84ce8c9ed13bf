"""What Helix knows of a workspace that is a clone of a git URL."""

from pathlib import Path

from django.conf import settings
from django.db import models

from runs.models.base import Record
from runs.models.workspace import Workspace


class CloneStatus(models.TextChoices):
    CLONING = "cloning"
    READY = "ready"  # the folder has its files. A later fetch that fails does not change this
    FAILED = "failed"


class Clone(Record):
    """The URL and the chosen branch are the workspace's `clone` and `branch`."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="clone_state")
    by_admin = models.BooleanField(default=False, help_text="Its host may have a private address.")
    status = models.CharField(max_length=10, choices=CloneStatus, default=CloneStatus.CLONING)
    asked_at = models.DateTimeField(null=True, help_text="Set while a worker has to fetch.")
    attempts = models.PositiveIntegerField(default=0, help_text="Begun since then.")
    step = models.CharField(max_length=60, blank=True, help_text="What that fetch is doing.")
    percent = models.PositiveIntegerField(null=True, help_text="Of that step.")
    error = models.TextField(blank=True, help_text="Why the last fetch failed.")
    fetched_at = models.DateTimeField(null=True)
    branch = models.TextField(blank=True, help_text="The one that Helix last put the folder on.")
    commit = models.CharField(max_length=64, blank=True, help_text="Where it put the folder.")
    why_behind = models.TextField(
        blank=True, help_text="Why the folder was not brought up to date."
    )
    notes = models.JSONField(default=list, help_text="What the last fetch left out.")

    def __str__(self) -> str:
        return f"Clone of {self.workspace}"

    @property
    def is_ready(self) -> bool:
        return self.status == CloneStatus.READY

    @property
    def is_fetching(self) -> bool:
        return self.asked_at is not None


def clones_folder() -> Path:
    """The mirrors of each cloned workspace have a folder in here, named by the workspace's id."""
    home: Path = settings.HELIX_HOME
    return home / "clones"
