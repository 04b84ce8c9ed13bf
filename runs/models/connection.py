"""A workspace's connections and named secrets."""

from django.db import models

from runs.models.base import Record
from runs.models.workspace import Workspace


class SavedConnection(Record):
    """A way from a workspace to an outside system. All but its name is encrypted."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=60)
    sealed = models.TextField()

    class Meta:
        ordering = ["name"]
        verbose_name = "connection"
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_connection")]

    def __str__(self) -> str:
        return self.name


class Secret(Record):
    """A value that a call can ask for by name."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=100)
    sealed = models.TextField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="one_secret")]

    def __str__(self) -> str:
        return self.name
