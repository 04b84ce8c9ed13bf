"""The home page and a workspace's first page, where a goal is started."""

from itertools import groupby
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from runs.data import storage
from runs.models import MODEL, Agent, Role, Workspace
from runs.planners.model.settings import configured_model
from runs.services.access import Actor, find, visible
from runs.services.runs import starting
from runs.services.workspaces import problems
from runs.web import model_choice
from runs.web.forms import generated
from runs.web.forms.fields import TextArea, TextField, code_input
from runs.web.forms.files import AttachingPage, AttachmentsField
from runs.web.forms.form import PageForm
from runs.web.forms.outcome import Done
from runs.web.frame import actor_of, workspace_context
from runs.web.levels import LEVELS, levels_in
from runs.web.overview import recent_runs
from runs.web.place import PlaceField
from runs.web.workspaces import ways_to_begin

_NO_SUCH_AGENT = "This workspace does not have that agent. Choose again."


class GoalForm(PageForm):
    goal = TextField(widget=TextArea("What should Helix do?", rows=3), strip=False)
    attachments = AttachmentsField()
    workspace = forms.ChoiceField(label="In")
    agent = forms.ChoiceField(required=False)
    planner = forms.ChoiceField(required=False)

    submit_label = "Start"

    def __init__(
        self, actor: Actor, workspace: Workspace | None, data: QueryDict | None = None
    ) -> None:
        """Without a `workspace`, the form offers all in which the actor may start a run."""
        super().__init__(data, action=reverse("start"))
        self.fields["goal"].widget.attrs["data-slash"] = True
        self.fields["autonomy"] = generated.level_field(
            levels_in(workspace) if workspace else LEVELS
        )
        own = visible(actor, Workspace, Role.OPERATOR).order_by("name")
        self.workspaces = list(own.values_list("pk", "name"))
        self.offer("workspace", self.workspaces)
        self._offer_agents(Agent.objects.filter(workspace__in=[workspace] if workspace else own))
        planners = [(name, name) for name in storage.plugins().planners]
        self._offer_if_any("planner", ("", MODEL), planners)
        model_choice.add_fields(self)
        beside = starting.working_in_place(actor, workspace.pk if workspace else "")
        self.fields["draft"] = PlaceField(beside, prefer_a_draft=True)
        if workspace and workspace.clone:
            usual = code_input(workspace.branch or workspace.clone_state.branch or "default")
            self.fields["branch"] = forms.CharField(label="Branch", required=False, widget=usual)
        if workspace:
            self.fields["workspace"].widget = forms.HiddenInput()
            self.initial["workspace"] = workspace.pk

    @property
    def has_model(self) -> bool:
        return "model" in self.fields or configured_model() is not None

    @property
    def options(self) -> list[forms.BoundField]:
        drawn_apart = ("goal", "attachments", "draft")
        return [field for field in self.visible_fields() if field.name not in drawn_apart]

    def _offer_agents(self, agents: QuerySet[Agent]) -> None:
        """The agents of several workspaces are grouped under their workspaces' names."""
        ordered = list(
            agents.select_related("workspace").order_by("workspace__name", "workspace", "name")
        )
        self.has_hosted_agents = any(agent.is_hosted for agent in ordered)
        groups = [
            (workspace.name, [_choice_of(agent) for agent in team])
            for workspace, team in groupby(ordered, lambda agent: agent.workspace)
        ]
        self._offer_if_any("agent", ("", "none"), groups)
        if field := self.fields.get("agent"):
            field.error_messages["invalid_choice"] = _NO_SUCH_AGENT

    def _offer_if_any(
        self, name: str, default: tuple[str, str], others: list[tuple[str, Any]]
    ) -> None:
        # A choice that an old tab sent must be refused, not dropped, if it no longer exists.
        if others or self.data.get(name):
            self.offer(name, [default, *others])
        else:
            del self.fields[name]


def _choice_of(agent: Agent) -> tuple[str, str]:
    return agent.name, f"{agent.name} (hosted)" if agent.is_hosted else agent.name


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    recent, form = recent_runs(actor), GoalForm(actor, None)
    if recent["recent_runs"]:
        form.initial["workspace"] = recent["recent_runs"][0].workspace_id
    return render(request, "home.html", {"form": form, **recent, **ways_to_begin(actor)})


@require_safe
def workspace_page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    context = workspace_context(actor, id, "workspace") | recent_runs(actor, id)
    workspace = context["workspace"]
    context |= {"form": GoalForm(actor, workspace), "broken": problems.broken_triggers(workspace)}
    return render(request, "workspaces/page.html", context)


class StartGoal(AttachingPage[GoalForm]):
    template = "workspaces/start.html"
    embedded = True
    workspace: Workspace | None = None

    def workspace_for_files(self) -> str:
        return self.request.POST.get("workspace", "")

    def make_form(self, data: QueryDict | None) -> GoalForm:
        if data is not None:
            self.workspace = find(self.actor, Workspace, data.get("workspace", ""), Role.OPERATOR)
        return GoalForm(self.actor, self.workspace, data)

    def context(self) -> dict[str, Any]:
        assert self.workspace
        return workspace_context(self.actor, self.workspace.pk, "workspace")

    def submit(self, form: GoalForm) -> Done:
        given = dict(form.cleaned_data)
        run = starting.start(actor=self.actor, workspace_id=given.pop("workspace"), **given)
        return Done(run.get_absolute_url())
