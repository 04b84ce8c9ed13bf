"""The named agents of a workspace."""

from django.db import models

from runs.models.base import Record
from runs.models.workspace import Workspace


class Agent(Record):
    """A named way of working in a workspace: instructions, a model, and some of its tools.

    A hosted agent is another maker's program. It has a preset or a command, and its own tools.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=60)
    description = models.CharField(max_length=300, blank=True, help_text="Other agents see this.")
    instructions = models.TextField(blank=True)
    model = models.CharField(max_length=200, blank=True, help_text="Empty: the planner's.")
    tools = models.JSONField(default=list)
    preset = models.CharField(max_length=60, blank=True)
    # With a preset, an empty command means the preset's own.
    command = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_agent")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_hosted(self) -> bool:
        return bool(self.preset or self.command)
