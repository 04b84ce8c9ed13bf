import hashlib
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record, new_id
from runs.models.level import Autonomy, Threshold
from tools.registry import DEFAULT_GRANTS


def default_grants() -> list[str]:
    return list(DEFAULT_GRANTS)


class Workspace(Record):
    """A folder, with its members and what may be done in it."""

    name = models.CharField(max_length=200)
    path = models.TextField()
    grants = models.JSONField(default=default_grants, help_text="The tools that runs may use.")
    tool_risks = models.JSONField(default=dict, help_text="The risk of each MCP tool that it has.")
    hosts = models.JSONField(default=list, help_text="Those that http_request may reach.")
    stuck_turns = models.PositiveIntegerField(default=5)
    budget = models.JSONField(default=dict, help_text="Replaces defaults for its runs.")
    mounts = models.JSONField(default=list, help_text="Outside folders that runs may read.")
    variables = models.JSONField(default=dict, help_text="Set for every command.")
    secret_patterns = models.JSONField(default=list, help_text="Further secret files.")
    max_autonomy = models.CharField(max_length=10, choices=Autonomy, default=Autonomy.FULL)
    max_threshold = models.CharField(max_length=10, choices=Threshold, default=Threshold.EXTERNAL)
    max_budget = models.JSONField(default=dict, help_text="What no run may be given more of.")
    card_seconds = models.PositiveIntegerField(null=True, help_text="Until a card expires.")
    created_at = models.DateTimeField(default=timezone.now)
    revision = models.CharField(max_length=20, default=new_id, help_text="New with every change.")
    removed_at = models.DateTimeField(null=True, help_text="From then on only the audit shows it.")

    def __str__(self) -> str:
        return self.name

    @property
    def root(self) -> Path:
        return Path(self.path)


class Role(models.TextChoices):
    """Lowest first. Each may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    OWNER = "owner"

    def includes(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Membership(Record):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_role")]

    def __str__(self) -> str:
        return f"{self.user} is {self.role} of {self.workspace}"


class SavedRunbook(Record):
    """A runbook in a workspace's library."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runbooks")
    name = models.CharField(max_length=200)
    text = models.TextField()

    class Meta:
        ordering = ["name"]
        verbose_name = "runbook"

    def __str__(self) -> str:
        return self.name

    @property
    def version(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]
