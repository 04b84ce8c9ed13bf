"""Django admin: the history, searchable and read-only."""

from runs.admin import history, setup

__all__ = ["history", "setup"]
