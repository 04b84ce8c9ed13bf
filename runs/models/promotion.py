"""Promotions, with their receipts and outcomes."""

from django.db import models

from runs.models.call import Call
from runs.models.run import Run


class OutcomeStatus(models.TextChoices):
    """Worst first."""

    FAILED = "failed"
    PENDING = "pending"
    UNKNOWN = "unknown"  # its check was cancelled, denied, edited or superseded
    HELD = "held"


class Promotion(models.Model):
    """A call, such as a deploy, that needed evidence or approvers, and what came of it."""

    call = models.OneToOneField(Call, models.PROTECT, primary_key=True, related_name="promotion")
    run = models.ForeignKey(Run, models.PROTECT, related_name="promotions")
    outcome = models.CharField(max_length=10, choices=OutcomeStatus, blank=True, db_index=True)
    watcher = models.OneToOneField(
        Run, models.PROTECT, null=True, related_name="watched", help_text="It checks the outcome."
    )
    receipt = models.TextField(help_text="The signed document.")

    class Meta:
        ordering = ["call"]

    def __str__(self) -> str:
        return f"Promotion {self.pk}"


def outcome_of(run: Run) -> str:
    """Return the worst outcome among the run's promotions, or "" if none has an outcome."""
    found = {promotion.outcome for promotion in run.promotions.all()}
    return next((status.value for status in OutcomeStatus if status in found), "")
