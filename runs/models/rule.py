from django.db import models
from django.utils import timezone

from runs.models.base import RISK_CHOICES, Record
from runs.models.run import Run
from runs.models.workspace import Workspace
from tools.risk import Risk


class Ruling(models.TextChoices):
    """What a rule says, and what a verdict is. Mildest first."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Rule(Record):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="rules")
    run = models.ForeignKey(
        Run, models.CASCADE, null=True, related_name="rules", help_text="It ends with this run."
    )
    ruling = models.CharField(max_length=10, choices=Ruling)
    tool = models.CharField(max_length=200)
    prefix = models.JSONField(default=list, help_text="The first words of a part of a command.")
    risk = models.CharField(
        max_length=12,
        choices=RISK_CHOICES,
        default=Risk.WRITE.value,
        help_text="The highest that it allows.",
    )
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return " ".join([self.ruling, self.tool, *self.prefix])
