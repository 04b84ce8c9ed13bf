"""MCP servers, the tools that they offer, and their sessions."""

from django.db import models

from runs.models.base import Record
from runs.models.conversation import Conversation


class McpServer(Record):
    """An MCP server that an admin has added. Its settings are encrypted."""

    name = models.CharField(max_length=24, unique=True)
    sealed = models.TextField()
    instructions = models.TextField(blank=True, help_text="What it says on using its tools.")

    class Meta:
        ordering = ["name"]
        verbose_name = "MCP server"

    def __str__(self) -> str:
        return self.name


class McpTool(Record):
    """A tool as its server last described it."""

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=64, unique=True)
    offer = models.TextField(help_text="Its own name, its description and its schema, as JSON.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class McpSession(models.Model):
    """A conversation's latest session with a server. Its keeper writes the row.

    The row stays after the session has ended, so that the next call can say that its state is gone.
    """

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+", db_index=False)
    server = models.ForeignKey(McpServer, models.CASCADE, related_name="+")
    keeper = models.CharField(max_length=60, help_text="The name of its worker's cluster.")
    machine = models.CharField(max_length=255)
    expires_at = models.DateTimeField(null=True, help_text="Empty once it has ended.")
    reason = models.TextField(blank=True, help_text="Why it ended.")

    class Meta:
        verbose_name = "MCP session"
        indexes = [
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="live_mcp_sessions",
            )
        ]
        constraints = [
            models.UniqueConstraint(fields=["conversation", "server"], name="one_mcp_session")
        ]

    def __str__(self) -> str:
        return f"Session with {self.server}"
