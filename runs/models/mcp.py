"""MCP servers and the tools that they offer."""

from django.db import models

from runs.models.base import Record


class McpServer(Record):
    """An MCP server that an admin has added. All but its name is encrypted."""

    name = models.CharField(max_length=24, unique=True)
    sealed = models.TextField()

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
