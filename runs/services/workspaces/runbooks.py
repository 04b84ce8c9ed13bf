"""A workspace's library of runbooks. A runbook is saved only if it is valid."""

from runs import locks
from runs.errors import Conflict, Invalid
from runs.models import Role, SavedRunbook, Workspace
from runs.planners.runbook import reader
from runs.services.access import Actor, find
from runs.services.versions import Version, require_unchanged


def add(*, actor: Actor, workspace_id: str, text: str, new: bool = False) -> SavedRunbook:
    """With `new`, a name that another runbook has is refused."""
    workspace = find(actor, Workspace, workspace_id, Role.OPERATOR)
    name = reader.check(text).name
    with locks.workspace(workspace.pk):
        if new:
            _require_free(workspace, name)
        return workspace.runbooks.create(name=name, text=text)


def edit(
    *, actor: Actor, runbook_id: str, text: str, expected: Version | None = None
) -> SavedRunbook:
    saved = find(actor, SavedRunbook, runbook_id, Role.OPERATOR)
    name = reader.check(text).name
    with locks.workspace(saved.workspace_id):
        require_unchanged(expected)
        if name != saved.name:
            _require_free(saved.workspace, name)
        SavedRunbook.objects.filter(pk=saved.pk).update(name=name, text=text)
    saved.name, saved.text = name, text
    return saved


def remove(*, actor: Actor, runbook_id: str) -> SavedRunbook:
    saved = find(actor, SavedRunbook, runbook_id, Role.OPERATOR)
    with locks.workspace(saved.workspace_id):
        if trigger := saved.triggers.first():
            raise Conflict(
                f"The trigger {trigger.name} starts this runbook. Change or remove it first."
            )
        SavedRunbook.objects.filter(pk=saved.pk).delete()
    return saved


def _require_free(workspace: Workspace, name: str) -> None:
    if workspace.runbooks.filter(name=name).exists():
        raise Invalid("runbook", f"That name is taken. Change `name: {name}` to another.")
