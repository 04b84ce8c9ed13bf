from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record


class Token(Record):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="How it begins.")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.hint}…"
