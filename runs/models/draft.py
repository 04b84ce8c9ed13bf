"""Drafts: a conversation's private copies of its workspace. It has at most one that is open."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.conversation import Conversation
from runs.models.pull_request import PullRequest
from tools.drafts.folder import DraftFolder


class DraftStatus(models.TextChoices):
    OPEN = "open"
    MERGED = "merged"
    BRANCHED = "branched"
    PUSHED = "pushed"  # to a pull request
    DISCARDED = "discarded"
    UNCHANGED = "unchanged"  # it was closed because it had nothing to review


class Draft(Record):
    """The copy can be made again from this row and the change sets of the draft's calls."""

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="drafts")
    status = models.CharField(max_length=10, choices=DraftStatus, default=DraftStatus.OPEN)
    given = models.JSONField(default=list, help_text="Change sets that came from no call of it.")
    conflicts_to_write = models.CharField(
        max_length=64, blank=True, help_text="A given change set that the copy still lacks."
    )
    remainder = models.CharField(
        max_length=64, blank=True, help_text="The change set that a merge of some files leaves."
    )
    branch = models.CharField(max_length=200, blank=True, help_text="The one that it became.")
    start_branch = models.TextField(blank=True, help_text="In a clone: the one that it began from.")
    start_commit = models.CharField(
        max_length=64, blank=True, help_text="That branch's tip, unless it began as the folder was."
    )
    fetch_failed = models.BooleanField(default=False, help_text="A card has said so.")
    pull_request = models.ForeignKey(
        PullRequest,
        models.PROTECT,
        null=True,
        related_name="drafts",
        help_text="The one that it became, or whose changes it began with.",
    )
    carried = models.CharField(
        max_length=64, blank=True, help_text="The given change set that an open request has."
    )
    briefing = models.TextField(blank=True, help_text="What the agent is told about its start.")
    size = models.BigIntegerField(default=0, help_text="Bytes, when it was copied.")
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(status="open"), name="one_open_draft"
            )
        ]

    def __str__(self) -> str:
        return f"Draft of {self.conversation}"

    @property
    def start(self) -> dict[str, str]:
        """The fields that make another draft begin where this one did."""
        return {"start_branch": self.start_branch, "start_commit": self.start_commit}

    @property
    def is_open(self) -> bool:
        return self.status == DraftStatus.OPEN

    @property
    def pushed_to(self) -> PullRequest | None:
        return self.pull_request if self.status == DraftStatus.PUSHED else None


def drafts_folder() -> Path:
    """Each open draft has a folder in here, named by its id."""
    home: Path = settings.HELIX_HOME
    return home / "drafts"


def folder_of_draft(draft_id: str) -> DraftFolder:
    return DraftFolder(drafts_folder() / draft_id)
