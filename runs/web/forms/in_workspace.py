"""What the form pages of a workspace share: their row, the role that they need, the tabs."""

from typing import Any, TypeVar

from django.db.models import Model
from django.urls import reverse

from runs.models import Role, Workspace
from runs.services.access import find
from runs.services.workspaces import problems
from runs.web.forms.confirmation import ConfirmationPage
from runs.web.forms.form import PageForm
from runs.web.forms.page import FormPage
from runs.web.frame import workspace_context
from tools.core.text import some

F = TypeVar("F", bound=PageForm)
Row = TypeVar("Row", bound=Model)


class WorkspacePage(FormPage[F]):
    role = Role.OWNER  # the lowest that may send the form
    tab = ""  # the name of the route of the page that this one belongs to
    workspace: Workspace

    def load(self) -> None:
        self.enter(find(self.actor, Workspace, self.kwargs["id"]))

    def load_row(self, model: type[Row]) -> Row:
        """For an address that names something in a workspace."""
        row = find(self.actor, model, self.kwargs["id"])
        self.enter(row.workspace)  # type: ignore[attr-defined]
        return row

    def enter(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.back = reverse(self.tab, args=[workspace.pk])

    def authorize(self) -> None:
        find(self.actor, Workspace, self.workspace.pk, self.role)

    def trigger_warning(self) -> str:
        """After a change: say which triggers can no longer start their runs."""
        workspace = Workspace.objects.get(pk=self.workspace.pk)
        names = [trigger.name for trigger, _ in problems.broken_triggers(workspace)]
        if not names:
            return ""
        return f"These triggers cannot start their runs: {some(names)}. See Triggers in Settings."

    def context(self) -> dict[str, Any]:
        return {**super().context(), **workspace_context(self.actor, self.workspace.pk, self.tab)}


class WorkspaceConfirmation(ConfirmationPage, WorkspacePage[PageForm]):
    pass
