"""Where notifications go, and the outbox of those that are still to be sent."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.workspace import Membership, Workspace


class Channel(models.TextChoices):
    EMAIL = "email"
    SLACK = "slack"
    WEBHOOK = "webhook"


class Topic(models.TextChoices):
    NEEDS_PERSON = "needs_person"
    ENDED = "ended"


class Receiver(Record):
    """Where a workspace's notifications go, for as long as `user`, who added it, may read them."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="receivers")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="For e-mail: whose it is. It ends with their membership.",
    )
    channel = models.CharField(max_length=10, choices=Channel)
    label = models.CharField(max_length=300, help_text="The address; of a URL, only the host.")
    sealed_address = models.TextField()
    sealed_secret = models.TextField(blank=True)
    topics = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.channel} to {self.label}"

    @classmethod
    def entitled(cls) -> models.QuerySet["Receiver"]:
        """Return the receivers that may be sent a notice, including all that have no user."""
        member = Membership.objects.filter(
            user=models.OuterRef("user"), workspace=models.OuterRef("workspace")
        )
        may_read = models.Q(user__is_superuser=True) | models.Q(models.Exists(member))
        return cls.objects.filter(models.Q(user=None) | (models.Q(user__is_active=True) & may_read))


class Delivery(Record):
    """A notification in the outbox. It is deleted once its receiver has taken it."""

    receiver = models.ForeignKey(Receiver, models.CASCADE, related_name="deliveries")
    notice = models.JSONField()
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Empty: given up.")
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"])]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
