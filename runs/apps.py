"""The Django app's configuration, which registers the tools that need the database."""

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Helix"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # These tools need rows or settings, so the package `tools` cannot hold them.
        from runs.data import storage
        from runs.engine.context import (
            mcp_tools,
            memories,  # noqa: F401
        )
        from tools.registry import add_source

        add_source(lambda: storage.plugins().tools)
        add_source(mcp_tools.all_tools)
