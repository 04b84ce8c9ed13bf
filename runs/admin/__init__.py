"""Django admin: the audit. It is searchable, and read-only."""

from runs.admin import events, history, setup

__all__ = ["events", "history", "setup"]
