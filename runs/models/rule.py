"""The rules that allow, ask about or deny calls."""

from django.db import models
from django.utils import timezone

from runs.models.base import RISK_CHOICES, Expiring
from runs.models.run import Run
from runs.models.workspace import Workspace
from tools.core.risk import Risk

ANY_TOOL = "*"


class Ruling(models.TextChoices):
    """What a rule says, and what a verdict is. Mildest first."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Rule(Expiring):
    """A rule matches a call that meets all of the rule's conditions."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="rules")
    run = models.ForeignKey(
        Run, models.CASCADE, null=True, related_name="rules", help_text="It ends with this run."
    )
    ruling = models.CharField(max_length=10, choices=Ruling)
    tool = models.CharField(max_length=200)
    prefix = models.JSONField(default=list, help_text="The first words of a part of a command.")
    exact = models.BooleanField(default=False, help_text="No word may follow them.")
    path = models.CharField(max_length=500, blank=True, help_text="A glob, as in .gitignore.")
    host = models.CharField(max_length=260, blank=True, help_text="A name, or *.name.")
    risk = models.CharField(
        max_length=12,
        choices=RISK_CHOICES,
        default=Risk.WRITE.value,
        help_text="The highest that it allows, or the lowest at which it asks or denies.",
    )
    demands = models.JSONField(default=dict, help_text="What an ask rule requires of the card.")
    promotion = models.JSONField(null=True, help_text="The terms of the calls that it matches.")
    earned = models.BooleanField(default=False, help_text="It grew out of people's decisions.")
    suspension = models.TextField(blank=True, help_text="Why an earned rule no longer holds.")
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return " ".join(filter(None, [self.ruling, self.tool, *self.prefix, self.path, self.host]))
