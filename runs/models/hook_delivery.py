"""What senders have delivered to a trigger: the log, and what is remembered against repeats."""

from django.db import models
from django.utils import timezone

from runs.models.base import Record
from runs.models.run import Run
from runs.models.trigger import Trigger


class DeliveryOutcome(models.TextChoices):
    STARTED = "started"
    JOINED = "joined"  # it is about an alert that has its run
    REPEATED = "repeated"  # the delivery or its key has started a run before
    FILTERED = "filtered"
    DENIED = "denied"  # the person behind it is not known to have write access
    REFUSED = "refused"  # it is malformed or too large, or the run could not start
    UNAUTHENTICATED = "unauthenticated"


class HookDelivery(Record):
    """An entry in a trigger's log of deliveries. Older entries make room for newer ones."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="deliveries", db_index=False)
    outcome = models.CharField(max_length=20, choices=DeliveryOutcome)
    reason = models.TextField(blank=True)
    status = models.PositiveSmallIntegerField(default=200, help_text="Of Helix's answer.")
    event = models.CharField(max_length=100, blank=True, help_text="As the sender names it.")
    delivery_id = models.CharField(max_length=200, blank=True, help_text="The sender's own.")
    person = models.CharField(max_length=100, blank=True, help_text="Who caused it there.")
    title = models.CharField(max_length=200, blank=True)
    payload = models.JSONField(null=True, help_text="Redacted. Empty: it was not read.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the payload as it came.")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    retried_by = models.CharField(max_length=200, blank=True)
    times = models.PositiveBigIntegerField(
        default=1, help_text="Unauthenticated requests with the same fault share an entry."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["trigger", "outcome", "created_at"])]
        verbose_name = "webhook delivery"
        verbose_name_plural = "webhook deliveries"

    def __str__(self) -> str:
        return self.title or self.event or "A delivery"


class DeliveryMark(models.Model):
    """The digest of an id, a payload, a key or an alert that has its run. It outlasts the log."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="marks", db_index=False)
    digest = models.CharField(max_length=64)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "digest"], name="one_mark")]

    def __str__(self) -> str:
        return self.digest
