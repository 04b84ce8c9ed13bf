"""Long-term memories."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.run import Run
from runs.models.workspace import Workspace


class MemoryKind(models.TextChoices):
    FACT = "fact"
    EPISODE = "episode"
    PROCEDURE = "procedure"


class Memory(Record):
    """Something kept across a workspace's conversations. One that a call made has the call's id."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memories")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="Whose it is. Empty: the whole workspace's.",
    )
    kind = models.CharField(max_length=10, choices=MemoryKind, default=MemoryKind.FACT)
    text = models.TextField()
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "memories"

    def __str__(self) -> str:
        return self.text[:50]
