"""The named agents of a workspace."""

from django.db import models

from runs.models.base import Record
from runs.models.workspace import Workspace


class Agent(Record):
    """A named way of working in a workspace: instructions, a model, and some of its tools."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=60)
    description = models.CharField(max_length=300, blank=True, help_text="Other agents see this.")
    instructions = models.TextField(blank=True)
    model = models.CharField(max_length=200, blank=True, help_text="Empty: the planner's.")
    tools = models.JSONField(default=list)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_agent")]

    def __str__(self) -> str:
        return self.name
