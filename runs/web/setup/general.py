"""A workspace's name, budget and caps, and removing it."""

from typing import Any

from django.http import QueryDict
from django.urls import reverse

from runs.models import FINAL, Workspace
from runs.services.runs import drafts
from runs.services.versions import Version
from runs.services.workspaces import dependents, workspaces
from runs.shapes.budget import DEFAULT_BUDGET
from runs.web.forms import generated
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from tools.core.text import count

_BUDGETS = ("budget", "max_budget")


def _section(name: str) -> list[str]:
    return [key for key, setting in workspaces.SETTINGS.items() if setting.section == name]


def _budget_rows(budget: str) -> list[list[str]]:
    names = [f"{budget}.{key}" for key in DEFAULT_BUDGET]
    return [names[:3], names[3:]]


class SettingsForm(PageForm):
    layout = [
        Section([[name] for name in _section("general")]),
        Section(
            _budget_rows("budget"), "Budget of each run", "Leave a field empty for its default."
        ),
        Section([_section("caps")], "Caps", "No conversation can be given more than this."),
        Section(
            _budget_rows("max_budget"), "Largest budget", "No run can be given more than this."
        ),
    ]
    submit_label = "Save the settings"

    def __init__(self, data: QueryDict | None, workspace: Workspace, *, for_admin: bool) -> None:
        super().__init__(data)
        self.columns = [
            name
            for name, setting in workspaces.SETTINGS.items()
            if setting.section and (for_admin or not setting.names_folders)
        ]
        for name in self.columns:
            self.fields[name] = generated.from_setting(workspaces.SETTINGS[name])
            self.initial[name] = getattr(workspace, name)
        for key, default in DEFAULT_BUDGET.items():
            self.fields[f"budget.{key}"] = generated.budget_field(key, f"{default:,}")
            cap = self.fields[f"max_budget.{key}"] = generated.budget_field(key, "No cap")
            cap.label = f"{cap.label}, at most"
            for budget in _BUDGETS:
                self.initial[f"{budget}.{key}"] = getattr(workspace, budget).get(key)

    def changes(self) -> dict[str, Any]:
        changes = {name: self.cleaned_data[name] for name in self.columns}
        for budget in _BUDGETS:
            limits = {key: self.cleaned_data[f"{budget}.{key}"] for key in DEFAULT_BUDGET}
            changes[budget] = {key: limit for key, limit in limits.items() if limit is not None}
        return changes


class General(WorkspacePage[SettingsForm]):
    template = "workspaces/settings.html"
    tab = "settings"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> SettingsForm:
        return SettingsForm(data, self.workspace, for_admin=self.actor.is_admin)

    def version(self) -> Version:
        return Version.of(self.workspace, [*_section("general"), *_section("caps"), *_BUDGETS])

    def submit(self, form: SettingsForm) -> Done:
        workspaces.update(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            expected=self.expected,
            distinct=True,
            **form.changes(),
        )
        return Done(self.back, "The settings are saved.")


class RemoveWorkspace(WorkspaceConfirmation):
    tab = "settings"
    button = "Remove the workspace"
    explanation = (
        "It is removed for everyone. "
        "Its files stay on the disk, and its history stays in the audit."
    )

    def load(self) -> None:
        super().load()
        self.title = f"Remove the workspace {self.workspace.name}?"
        steps = []
        if active := self.workspace.runs.exclude(status__in=FINAL).count():
            steps.append(f"Cancel its {count(active, 'active run')}.")
        open_drafts = drafts.open_drafts(self.actor).filter(conversation__workspace=self.workspace)
        if left_open := open_drafts.count():
            steps.append(f"Review or discard its {count(left_open, 'open draft')}, under Drafts.")
        if steps:
            self.button = ""
            self.explanation = " ".join(["It cannot be removed yet.", *steps])

    def find_dependents(self) -> list[str]:
        return dependents.of_workspace(self.workspace)

    def confirm(self) -> Done:
        workspaces.remove(actor=self.actor, workspace_id=self.workspace.pk)
        return Done(reverse("home"), f"The workspace {self.workspace.name} is removed.")
