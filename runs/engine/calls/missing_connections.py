"""What a call's record says when it lacks a connection for its git server."""

from urllib.parse import urlencode

from runs.data import storage
from runs.engine.state import call_fields
from runs.models import Call, Run
from tools.base import MissingConnection


def note(run: Run, call: Call, missing: MissingConnection) -> str:
    """Keep the server for the link on the run's page, and return the advice for the planner."""
    call_fields.note_missing_connection(call, missing.server)
    if not missing.server:
        return missing.advice
    query = urlencode({"git": missing.server})
    form = f"{storage.address().rstrip('/')}/workspaces/{run.workspace_id}/connections/?{query}"
    return f"{missing.advice} An admin can set it up at {form}"
