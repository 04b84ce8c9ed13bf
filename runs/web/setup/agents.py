"""A workspace's named agents."""

import shlex
from typing import Any

from django import forms
from django.http import QueryDict

from runs.errors import Invalid
from runs.models import Agent, Workspace
from runs.planners.model import choosing, providers
from runs.services.access import require_admin
from runs.services.versions import Version
from runs.services.workspaces import agents, dependents, hosted_agents
from runs.web.forms.fields import TextArea, TextField, code_input
from runs.web.forms.form import PageForm, Section
from runs.web.forms.in_workspace import WorkspaceConfirmation, WorkspacePage
from runs.web.forms.outcome import Done
from runs.web.forms.page import ButtonPage
from tools.core.text import some
from tools.hosted.presets import PRESETS

_EDITABLE = ("description", "instructions", "model", "tools", "preset", "command")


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


class HostedAgentForm(PageForm):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "codex"}))
    model = forms.ChoiceField(
        help_text="Helix passes the agent's requests on to it, and keeps the key."
    )
    preset = forms.ChoiceField(
        label="Program",
        required=False,
        choices=[*((each.name, each.title) for each in PRESETS.values()), ("", "Another program")],
    )
    command = forms.CharField(
        required=False,
        help_text="For another program, which must speak ACP. With a known program, it replaces "
        "the usual command. The agent can read it, so put no key in it.",
        widget=code_input(autocomplete="off"),
    )
    description = forms.CharField(required=False, help_text="Other agents choose it by this.")
    instructions = TextField(required=False, widget=TextArea(rows=4))

    layout = [
        Section([["name", "model"], ["preset", "command"], ["description"], ["instructions"]])
    ]
    submit_label = "Add the hosted agent"

    def __init__(self, data: QueryDict | None, initial: dict[str, Any], *, as_admin: bool) -> None:
        super().__init__(data, initial=initial)
        names = [offer.name for offer in choosing.on_offer()]
        choices = [(name, name) for name in names]
        if (stored := initial.get("model")) and stored not in names:
            choices.insert(0, (stored, f"{stored} (no longer set up)"))
        self.offer("model", choices)
        if not names:
            self.fields["model"].help_text = "No model is set up. An admin has to do that first."
        if not as_admin:
            del self.fields["preset"], self.fields["command"]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("preset") == "" and given.get("command") == "":
            self.add_error("command", "Enter the command that starts the program.")
        return given


class Agents(WorkspacePage[AgentForm]):
    template = "workspaces/agents.html"
    tab = "agents"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> AgentForm:
        return AgentForm(data, self.workspace, {"tools": self.workspace.grants})

    def context(self) -> dict[str, Any]:
        team = self.workspace.agents.all()
        return super().context() | {"team": [_row(agent) for agent in team]}

    def submit(self, form: AgentForm) -> Done:
        agent = agents.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"The agent {agent.name} is added.")


class AddHostedAgent(WorkspacePage[HostedAgentForm]):
    tab = "agents"
    title = "New hosted agent"

    def authorize(self) -> None:
        require_admin(self.actor, "add a hosted agent")

    def make_form(self, data: QueryDict | None) -> HostedAgentForm:
        return HostedAgentForm(data, {"preset": next(iter(PRESETS))}, as_admin=True)

    def submit(self, form: HostedAgentForm) -> Done:
        agent = agents.save(
            actor=self.actor, workspace_id=self.workspace.pk, new=True, **form.cleaned_data
        )
        return Done(self.back, f"The hosted agent {agent.name} is added. Press Test to try it.")


class EditAgent(WorkspacePage[PageForm]):
    tab = "agents"

    def load(self) -> None:
        self.agent = self.load_row(Agent)
        self.title = f"Edit the agent {self.agent.name}"

    def make_form(self, data: QueryDict | None) -> PageForm:
        initial = {name: getattr(self.agent, name) for name in _EDITABLE}
        initial["command"] = shlex.join(self.agent.command)
        form = (
            HostedAgentForm(data, initial, as_admin=self.actor.is_admin)
            if self.agent.is_hosted
            else AgentForm(data, self.workspace, initial)
        )
        form.submit_label = "Save the agent"
        del form.fields["name"]
        return form

    def version(self) -> Version:
        return Version.of(self.agent, _EDITABLE)

    def submit(self, form: PageForm) -> Done:
        agents.save(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            name=self.agent.name,
            expected=self.expected,
            **form.cleaned_data,
        )
        return Done(self.back, f"The agent {self.agent.name} is saved.")


class TryAgent(ButtonPage, WorkspacePage[PageForm]):
    title = "Test the agent"
    tab = "agents"

    def load(self) -> None:
        self.agent = self.load_row(Agent)

    def submit(self, form: PageForm) -> Done:
        trial = agents.try_out(actor=self.actor, agent_id=self.agent.pk)
        if trial.ok:
            return Done(self.back, trial.message)
        return Done(self.back, warning=f"The test of {self.agent.name} failed. {trial.message}")


class RemoveAgent(WorkspaceConfirmation):
    tab = "agents"
    button = "Remove the agent"
    explanation = (
        "Its settings are deleted. No run can be started with it or delegate to it any more."
    )

    def load(self) -> None:
        self.agent = self.load_row(Agent)
        self.title = f"Remove the agent {self.agent.name}?"

    def find_dependents(self) -> list[str]:
        return dependents.of_agent(self.agent)

    def confirm(self) -> Done:
        agents.remove(actor=self.actor, agent_id=self.agent.pk)
        return Done(self.back, f"The agent {self.agent.name} is removed.", self.trigger_warning())


def _row(agent: Agent) -> dict[str, Any]:
    if not agent.is_hosted:
        return {"agent": agent}
    return {
        "agent": agent,
        "program": hosted_agents.title_of(agent),
        "problems": hosted_agents.problems_of(agent),
    }
