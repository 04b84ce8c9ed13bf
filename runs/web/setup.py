"""The pages on which a workspace is set up: its settings, its tools and its agents."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.models import Workspace
from runs.services.access import Actor
from runs.services.workspaces import agents, workspaces
from runs.shapes.budget import DEFAULT_BUDGET
from runs.shapes.settings import Kind
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, confirm, go_to
from tools.core.risk import Risk
from tools.external import mcp
from tools.registry import all_tools


@FORM_METHODS
def settings(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    context = workspace_context(actor, id, "settings")
    workspace = context["workspace"]
    general = _section(actor, workspace, "general")
    limits = _section(actor, workspace, "caps")
    budget = [
        Field(key, "number", workspace.budget.get(key), placeholder=str(default))
        for key, default in DEFAULT_BUDGET.items()
    ]
    caps = [
        Field(f"max_{key}", "number", workspace.max_budget.get(key), placeholder="No cap")
        for key in DEFAULT_BUDGET
    ]
    if request.method != "POST":
        shown = {"general": general, "limits": limits, "budget": budget, "caps": caps}
        return render(request, "workspaces/settings.html", context | shown)
    given_caps = fields.read(caps, request.POST)
    workspaces.update(
        actor=actor,
        workspace_id=id,
        budget=fields.read(budget, request.POST),
        max_budget={name.removeprefix("max_"): cap for name, cap in given_caps.items()},
        **_read_settings([*general, *limits], request.POST),
    )
    return confirm(request, "Saved.")


@FORM_METHODS
def tools(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        risks = {
            k.removeprefix("risk."): v
            for k, v in request.POST.dict().items()
            if k.startswith("risk.") and v
        }
        workspaces.update(
            actor=actor, workspace_id=id, grants=request.POST.getlist("tools"), tool_risks=risks
        )
        return confirm(request, "Saved. It takes effect at each run's next call.")
    context = workspace_context(actor, id, "tools")
    workspace = context["workspace"]
    offered = [
        t
        for t in all_tools().values()
        if actor.is_admin or not t.origin or t.name in workspace.grants
    ]
    context |= {
        "tools": [
            (tool, workspace.tool_risks.get(tool.name, ""))
            for tool in sorted(offered, key=lambda t: t.origin)
        ],
        "mcp": mcp.ORIGIN,
        "risks": list(Risk),
    }
    return render(request, "workspaces/tools.html", context)


@FORM_METHODS
def agent_page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method != "POST":
        return render(request, "workspaces/agents.html", workspace_context(actor, id, "agents"))
    texts = {
        name: typed(request, name).strip()
        for name in ("name", "description", "instructions", "model")
    }
    agents.save(actor=actor, workspace_id=id, tools=request.POST.getlist("tools"), **texts)
    return go_to(request, request.path)


@require_POST
def remove_agent(request: HttpRequest, id: str) -> HttpResponse:
    agent = agents.remove(actor=actor_of(request), agent_id=id)
    return go_to(request, reverse("agents", args=[agent.workspace_id]))


def _section(actor: Actor, workspace: Workspace, section: str) -> list[Field]:
    return [
        fields.from_setting(setting, getattr(workspace, name))
        for name, setting in workspaces.SETTINGS.items()
        if setting.section == section and (actor.is_admin or not setting.names_folders)
    ]


def _read_settings(shown: Sequence[Field], form: Mapping[str, Any]) -> dict[str, Any]:
    """An empty field clears a setting that can be empty, and leaves any other as it is."""
    cleared: dict[str, Any] = {}
    for field in shown:
        setting = workspaces.SETTINGS[field.name]
        if setting.kind is Kind.LIST:
            cleared[field.name] = []
        elif setting.nullable:
            cleared[field.name] = None
    return cleared | fields.read(shown, form)
