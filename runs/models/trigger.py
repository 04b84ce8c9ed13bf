"""Triggers, which start runs on a schedule, on request or for a sender's webhook."""

import re

from django.db import models

from runs.errors import Invalid
from runs.models.base import Record
from runs.models.level import Autonomy, Mode
from runs.models.setting import setting
from runs.models.workspace import SavedRunbook, Workspace
from runs.shapes import expressions, validation
from runs.shapes.demands import LONGEST_PERIOD
from runs.shapes.settings import Kind


def _name(field: str, value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", value, re.ASCII):
        raise Invalid(field, "Use up to 100 letters, digits, ., _ and -.")
    return value


def _cron(field: str, value: str) -> str:
    return validation.text(field, " ".join(value.split()), limit=200, required=False)


class Sender(models.TextChoices):
    GITHUB = "github", "GitHub"
    GITLAB = "gitlab", "GitLab"
    GITEA = "gitea", "Gitea"
    ALERTMANAGER = "alertmanager", "Alertmanager"
    STANDARD = "standard", "Standard Webhooks"


CODE_HOSTS = (Sender.GITHUB, Sender.GITLAB, Sender.GITEA)


class Trigger(Record):
    """A name that starts a run when it is fired: of a service, a runbook or a goal."""

    name = setting(models.CharField(max_length=100, unique=True), required=True, clean=_name)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="triggers")
    service = setting(models.CharField(max_length=64, blank=True))
    mode = setting(
        models.CharField(max_length=20, choices=Mode, blank=True, help_text="Empty: its own."),
        help="For a service. By default, the service keeps its own mode.",
    )
    runbook = setting(
        models.ForeignKey(SavedRunbook, models.PROTECT, null=True, related_name="triggers"),
        help="The id of a saved runbook.",
    )
    inputs = setting(
        models.JSONField(default=dict),
        Kind.MAPPING,
        help="Values for the runbook's inputs, which a payload can override.",
        allow_blank=True,
    )
    goal = setting(models.TextField(blank=True))
    agent = setting(
        models.CharField(max_length=60, blank=True), help="For a goal: the agent that pursues it."
    )
    autonomy = setting(models.CharField(max_length=10, choices=Autonomy, default=Autonomy.SEMI))
    draft = setting(
        models.BooleanField(default=False), help="Its runs work in a draft, which a person reviews."
    )
    sender = setting(
        models.CharField(max_length=20, choices=Sender, blank=True),
        help="Whose webhooks it takes at `hooks/{name}/`.",
    )
    sealed_secret = models.TextField(blank=True)
    from_anyone = setting(
        models.BooleanField(default=False),
        help="Let people without write access to the repository start a run.",
    )
    when = setting(
        models.TextField(blank=True),
        help="A JMESPath over the payload. A run starts only if it is true.",
        clean=expressions.check,
    )
    key = setting(
        models.TextField(blank=True),
        help="A JMESPath over the payload. Each of its values starts only one run.",
        clean=expressions.check,
    )
    title = setting(
        models.TextField(blank=True),
        help="A JMESPath over the payload, which gives the run's title.",
        clean=expressions.check,
    )
    cooldown_seconds = setting(models.PositiveIntegerField(default=0), between=(0, LONGEST_PERIOD))
    cooldown_by = setting(
        models.CharField(max_length=100, blank=True, help_text="A key of the payload."),
        help="A key of the payload, or a JMESPath over it.",
    )
    cron = setting(models.CharField(max_length=200, blank=True), clean=_cron)
    time_zone = setting(models.CharField(max_length=64, default="UTC"), clean=validation.time_zone)
    enabled = setting(
        models.BooleanField(default=True), help="While it is off, a trigger starts nothing."
    )
    next_at = models.DateTimeField(null=True, db_index=True)
    refusals = models.PositiveIntegerField(default=0)
    last_refusal = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def needs_write_access(self) -> bool:
        return self.sender in CODE_HOSTS and not self.from_anyone

    @property
    def level_in_force(self) -> Autonomy:
        return Autonomy(self.autonomy).within(self.workspace.max_autonomy)
