"""The pages on which a workspace is set up: its settings, its tools and its agents."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.engine.context import mcp_tools
from runs.engine.state.budgets import DEFAULTS
from runs.models import Autonomy, Threshold, Workspace
from runs.services.workspaces import agents, workspaces
from runs.web import fields
from runs.web.fields import Field
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, confirm, go_to
from tools.core.risk import Risk
from tools.registry import all_tools


@FORM_METHODS
def settings(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    context = workspace_context(actor, id, "settings")
    workspace = context["workspace"]
    general, limits = _general(workspace, actor.is_admin), _limits(workspace)
    budget = [
        Field(k, "number", workspace.budget.get(k), placeholder=str(n)) for k, n in DEFAULTS.items()
    ]
    caps = [
        Field(f"max_{k}", "number", workspace.max_budget.get(k), placeholder="No cap")
        for k in DEFAULTS
    ]
    if request.method != "POST":
        shown = {"general": general, "limits": limits, "budget": budget, "caps": caps}
        return render(request, "workspaces/settings.html", context | shown)
    changes: dict[str, Any] = {field.name: [] for field in general if field.kind == "lines"}
    changes |= {"card_seconds": None, **fields.read(limits, request.POST)}
    changes["max_budget"] = {
        k.removeprefix("max_"): n for k, n in fields.read(caps, request.POST).items()
    }
    changes |= fields.read(general, request.POST)
    workspaces.update(
        actor=actor, workspace_id=id, budget=fields.read(budget, request.POST), **changes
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
        "mcp": mcp_tools.ORIGIN,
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


def _general(workspace: Workspace, is_admin: bool) -> list[Field]:
    mounts = Field(
        "mounts", "lines", workspace.mounts, "Outside folders that runs may read, one a line."
    )
    return [
        Field("name", "text", workspace.name, required=True),
        Field(
            "stuck_turns",
            "number",
            workspace.stuck_turns,
            "Turns without progress before a run stops.",
        ),
        Field(
            "variables",
            "pairs",
            workspace.variables,
            "NAME=value for every command, one a line. Not for secrets.",
        ),
        Field(
            "secret_patterns",
            "lines",
            workspace.secret_patterns,
            "Further secret files, such as *.token.",
        ),
        Field("hosts", "lines", workspace.hosts, "Those that http_request may reach, one a line."),
        *[mounts] * is_admin,
    ]


def _limits(workspace: Workspace) -> list[Field]:
    return [
        Field("max_autonomy", "select", workspace.max_autonomy, choices=Autonomy.values),
        Field("max_threshold", "select", workspace.max_threshold, choices=Threshold.values),
        Field(
            "card_seconds",
            "number",
            workspace.card_seconds,
            "Until a card expires.",
            placeholder="Never",
        ),
    ]
