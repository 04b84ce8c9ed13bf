"""What a person marks while reading changes. Nobody else sees it, and it is not audited.

No mark belongs to a card, so each outlives a card that goes stale.
"""

from django.conf import settings
from django.db import models

from runs.models.base import Record
from runs.models.conversation import Conversation
from runs.models.draft import Draft


class FileMark(Record):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    path = models.TextField(blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.path


class ViewedFile(FileMark):
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    fingerprint = models.CharField(max_length=32, help_text="Of the change that was viewed.")


class PickedFile(FileMark):
    """Whether a review's approval is to apply a file. An empty path stands for all the others."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="+")
    taken = models.BooleanField()


class UnsentNote(FileMark):
    """A note on a line, until a review's `revise` sends it."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="+")
    line = models.PositiveIntegerField()
    quote = models.TextField(blank=True, help_text="The line, as it was shown.")
    text = models.TextField()
