"""The Django admin, which is a searchable, read-only view of the audit trail."""

from runs.admin import events, history, setup

__all__ = ["events", "history", "setup"]
