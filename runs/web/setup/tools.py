"""The tools that a workspace's runs may use."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from runs.models import Workspace
from runs.services.versions import Version
from runs.services.workspaces import workspaces
from runs.web.forms.form import PageForm
from runs.web.forms.generated import choices_of
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from tools.base import Tool
from tools.core.risk import Risk
from tools.external import mcp
from tools.registry import WITH_SHELL, all_tools


@dataclass(frozen=True)
class ToolRow:
    tool: Tool
    risk: str
    is_ticked: bool
    risk_field: forms.BoundField | None  # an admin grants an MCP tool by choosing its risk


class ToolsForm(PageForm):
    tools = forms.MultipleChoiceField(required=False)

    submit_label = "Save the tools"
    error_fields = {"grants": "tools", "tool_risks": "tools"}

    def __init__(self, data: QueryDict | None, workspace: Workspace, *, for_admin: bool) -> None:
        super().__init__(data)
        self.workspace = workspace
        self.offered = [
            tool
            for tool in sorted(all_tools().values(), key=lambda tool: tool.origin)
            if tool.name != WITH_SHELL
            if for_admin or not tool.origin or tool.name in workspace.grants
        ]
        self.by_risk = [t.name for t in self.offered if for_admin and mcp.ORIGIN in t.origin]
        for name in self.by_risk:
            self.fields[f"risk.{name}"] = forms.ChoiceField(
                label=f"Risk of {name}",
                required=False,
                choices=[("", "Not granted"), *choices_of(Risk)],
                initial=workspace.tool_risks.get(name, ""),
            )
        by_tick = [tool.name for tool in self.offered if tool.name not in self.by_risk]
        known = (*by_tick, *self.by_risk, WITH_SHELL)
        # A plug-in may fail to load. Its tools stay granted until someone unticks them.
        self.missing = [name for name in workspace.grants if name not in known]
        by_tick += self.missing
        self.initial["tools"] = [name for name in by_tick if name in workspace.grants]
        # An old tab may tick a tool that is no longer offered. That is a conflict, not bad input.
        sent = data.getlist("tools") if data else []
        self.offer("tools", [(name, name) for name in (*by_tick, *sent)])

    @property
    def rows(self) -> list[ToolRow]:
        ticked = self["tools"].value() or ()
        return [
            ToolRow(
                tool,
                self.workspace.tool_risks.get(tool.name, tool.risk),
                tool.name in ticked,
                self[f"risk.{tool.name}"] if tool.name in self.by_risk else None,
            )
            for tool in self.offered
        ]

    def changes(self) -> dict[str, Any]:
        risks = {name: self.cleaned_data[f"risk.{name}"] for name in self.by_risk}
        risks = {name: risk for name, risk in risks.items() if risk}
        granted = [*self.cleaned_data["tools"], *risks]
        kept = [name for name in self.workspace.grants if name in granted]  # in their old order
        return {"grants": list(dict.fromkeys(kept + granted)), "tool_risks": risks}


class Tools(WorkspacePage[ToolsForm]):
    template = "workspaces/tools.html"
    tab = "tools"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> ToolsForm:
        return ToolsForm(data, self.workspace, for_admin=self.actor.is_admin)

    def version(self) -> Version:
        return Version.of(self.workspace, ["grants", "tool_risks"])

    def submit(self, form: ToolsForm) -> Done:
        workspaces.update(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            expected=self.expected,
            **form.changes(),
        )
        message = "The tools are saved. This takes effect at each run's next call."
        return Done(self.back, message, self.trigger_warning())
