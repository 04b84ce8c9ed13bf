"""A model's replies, and the messages that people send to a run."""

from django.db import models
from django.utils import timezone

from runs.models.attachment import WithAttachments
from runs.models.base import Record
from runs.models.run import Run


class Turn(Record, WithAttachments):
    """One reply of a model, kept whole. Its attachments are the images of its prompt."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="turns", db_index=False)
    seq = models.PositiveIntegerField()
    agent = models.CharField(max_length=60, blank=True)
    after_call = models.PositiveIntegerField(help_text="Its calls have higher numbers than this.")
    compaction = models.JSONField(null=True, help_text="Set if older turns gave way to a digest.")
    prompt = models.TextField(blank=True, help_text="What it was told beside its calls' results.")
    text = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    transcript = models.TextField(blank=True, help_text="The reply as its provider needs it back.")
    memo = models.JSONField(null=True, help_text="What its planner needs again later.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["run", "seq"])]

    def __str__(self) -> str:
        return f"Turn {self.seq} of {self.run_id}"


class Message(Record, WithAttachments):
    """Something that a person said to a run."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="messages")
    seq = models.PositiveIntegerField()
    author = models.CharField(max_length=200)
    text = models.TextField()
    heard = models.BooleanField(default=False, help_text="Whether a turn has had it.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.author}: {self.text[:50]}"
