"""API tokens and invitations."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Expiring, Record
from runs.models.workspace import Role, Workspace


class Scope(models.TextChoices):
    """How much of its user's authority a token carries."""

    FULL = "full"
    START = "start"  # it starts and stops runs, and never stands in for a person's consent
    READ = "read"


class Token(Expiring):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    maker = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    hash = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="How it begins.")
    label = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.FULL)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.label} {self.hint}…".strip()


class Invitation(Record):
    """A one-time link that makes an account. Only its hash is kept."""

    hash = models.CharField(max_length=64, unique=True)
    note = models.CharField(max_length=200, blank=True, help_text="Whom it is for.")
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="+")
    role = models.CharField(max_length=10, choices=Role, blank=True)
    inviter = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.note or "Invitation"
