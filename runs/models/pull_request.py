"""The pull requests that reviews have opened."""

from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.conversation import Conversation
from tools.changes.draft_facts import RequestTarget


class RequestState(models.TextChoices):
    """What Helix last heard from the code host."""

    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


class PullRequest(Record):
    """The row is saved before the first push. It gets its `number` once the request is open."""

    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="pull_requests")
    connection = models.CharField(max_length=60)
    code_host = models.CharField(max_length=10)
    address = models.TextField()
    repository = models.TextField()
    base = models.TextField()
    branch = models.CharField(max_length=200)
    number = models.BigIntegerField(null=True)
    url = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=RequestState, default=RequestState.OPEN)
    commits = models.JSONField(default=list, help_text="Those that Helix pushed, or tried to.")
    push = models.JSONField(null=True, help_text="The last one that Helix began.")
    change_set = models.CharField(
        max_length=64, blank=True, help_text="The changes that its last review showed."
    )
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.target.label

    @property
    def target(self) -> RequestTarget:
        return RequestTarget.model_validate(self, from_attributes=True)
