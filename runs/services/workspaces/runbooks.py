"""A workspace's library of runbooks. A runbook is saved only if it is valid."""

from runs.errors import Conflict
from runs.models import Role, SavedRunbook, Workspace
from runs.planners.runbook import reader
from runs.services.access import Actor, find


def add(*, actor: Actor, workspace_id: str, text: str) -> SavedRunbook:
    workspace = find(actor, Workspace, workspace_id, Role.OPERATOR)
    return workspace.runbooks.create(name=reader.read(text).name, text=text)


def edit(*, actor: Actor, runbook_id: str, text: str, version: str) -> SavedRunbook:
    """Save new text. `version` is the version that the edit began from."""
    saved = find(actor, SavedRunbook, runbook_id, Role.OPERATOR)
    unchanged = SavedRunbook.objects.filter(pk=saved.pk, text=saved.text)
    name = reader.read(text).name
    if version != saved.version or not unchanged.update(name=name, text=text):
        raise Conflict("Someone else has saved this runbook meanwhile. Open it again in a new tab.")
    return saved


def remove(*, actor: Actor, runbook_id: str) -> SavedRunbook:
    saved = find(actor, SavedRunbook, runbook_id, Role.OPERATOR)
    if trigger := saved.triggers.first():
        raise Conflict(f"The trigger {trigger.name} starts this runbook. Remove the trigger first.")
    SavedRunbook.objects.filter(pk=saved.pk).delete()
    return saved
