"""A workspace's named agents."""

from typing import Any

from django import forms
from django.http import QueryDict

from runs.errors import Invalid
from runs.models import Agent, Workspace
from runs.planners.model import providers
from runs.services.versions import Version
from runs.services.workspaces import agents, dependents
from runs.web.forms.fields import TextArea, TextField, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from tools.core.text import some

_EDITABLE = ("description", "instructions", "model", "tools")


class AgentForm(PageForm):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "reviewer"}))
    model = forms.CharField(
        required=False,
        help_text="As provider:name. Leave it empty to use the planner's model.",
        widget=code_input(),
    )
    description = forms.CharField(required=False, help_text="Other agents choose it by this.")
    instructions = TextField(required=False, widget=TextArea(rows=4))
    tools = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    layout = [Section([["name", "model"], ["description"], ["instructions"], ["tools"]])]
    submit_label = "Add the agent"

    def __init__(
        self, data: QueryDict | None, workspace: Workspace, initial: dict[str, Any]
    ) -> None:
        super().__init__(data, initial=initial)
        self.offer("tools", [(name, name) for name in workspace.grants])
        if revoked := [name for name in initial["tools"] if name not in workspace.grants]:
            hint = f"Saving takes away {some(revoked)}, which the workspace no longer grants."
            self.fields["tools"].help_text = hint

    def clean_model(self) -> str:
        name: str = self.cleaned_data["model"]
        if ":" in name and name != self.initial.get("model"):
            try:
                providers.require_usable("model", name)
            except Invalid as error:
                raise forms.ValidationError(error.cause) from None
        return name


class Agents(WorkspacePage[AgentForm]):
    template = "workspaces/agents.html"
    tab = "agents"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> AgentForm:
        return AgentForm(data, self.workspace, {"tools": self.workspace.grants})

    def submit(self, form: AgentForm) -> Done:
        agent = agents.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"The agent {agent.name} is added.")


class EditAgent(WorkspacePage[AgentForm]):
    tab = "agents"

    def load(self) -> None:
        self.agent = self.load_row(Agent)
        self.title = f"Edit the agent {self.agent.name}"

    def make_form(self, data: QueryDict | None) -> AgentForm:
        initial = {name: getattr(self.agent, name) for name in _EDITABLE}
        form = AgentForm(data, self.workspace, initial)
        form.submit_label = "Save the agent"
        del form.fields["name"]
        return form

    def version(self) -> Version:
        return Version.of(self.agent, _EDITABLE)

    def submit(self, form: AgentForm) -> Done:
        agents.save(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            name=self.agent.name,
            expected=self.expected,
            **form.cleaned_data,
        )
        return Done(self.back, f"The agent {self.agent.name} is saved.")


class RemoveAgent(WorkspaceConfirmation):
    tab = "agents"
    button = "Remove the agent"
    explanation = "Its instructions are deleted, and no run can delegate to it any more."

    def load(self) -> None:
        self.agent = self.load_row(Agent)
        self.title = f"Remove the agent {self.agent.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_agent(self.agent)

    def confirm(self) -> Done:
        agents.remove(actor=self.actor, agent_id=self.agent.pk)
        return Done(self.back, f"The agent {self.agent.name} is removed.", self.trigger_warning())
