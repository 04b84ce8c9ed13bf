"""The home page and a workspace's first page, where work is started, and its files."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.data import storage
from runs.models import Role, Workspace
from runs.planners.model.settings import configured_model
from runs.services.access import visible
from runs.services.runs import starting
from runs.services.workspaces import example, files, workspaces
from runs.web import diffs
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.levels import LEVELS
from runs.web.overview import recent_runs
from runs.web.refusals import go_to


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {
        "levels": LEVELS,
        "choices": visible(actor, Workspace, Role.OPERATOR).only("name").order_by("name"),
        **recent_runs(actor),
    }
    return render(request, "home.html", context | _for_the_goal_box())


@require_safe
def new(request: HttpRequest) -> HttpResponse:
    return render(request, "workspaces/new.html")


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    name, path = typed(request, "name"), typed(request, "path").strip()
    workspace = workspaces.create(actor=actor_of(request), name=name, path=path or None)
    return go_to(request, reverse("workspace", args=[workspace.pk]))


@require_POST
def create_example(request: HttpRequest) -> HttpResponse:
    runbook = example.create(actor=actor_of(request))
    return go_to(request, reverse("runbook", args=[runbook.pk]))


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    context = workspace_context(actor_of(request), id, "start")
    context |= recent_runs(actor_of(request), id) | _for_the_goal_box()
    return render(request, "workspaces/page.html", context)


@require_POST
def remove(request: HttpRequest, id: str) -> HttpResponse:
    workspaces.remove(actor=actor_of(request), workspace_id=id)
    return go_to(request, reverse("home"))


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    run = starting.start(
        actor=actor_of(request),
        workspace_id=typed(request, "workspace"),
        autonomy=request.POST.get("autonomy"),
        goal=typed(request, "goal"),
        agent=typed(request, "agent"),
        planner=typed(request, "planner"),
    )
    return go_to(request, run.get_absolute_url())


@require_safe
def file_page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    sight = files.look(actor=actor, workspace_id=id, path=request.GET.get("path", ""))
    parts = sight.path.split("/") if sight.path else []
    context = {
        "sight": sight,
        "crumbs": [(part, "/".join(parts[: index + 1])) for index, part in enumerate(parts)],
        "prefix": sight.path and f"{sight.path}/",
        "rows": diffs.DiffBudget().rows_of_file(sight.text, sight.path),
    }
    return render(request, "workspaces/files.html", workspace_context(actor, id, "files") | context)


def _for_the_goal_box() -> dict[str, Any]:
    return {"has_model": configured_model() is not None, "planners": storage.plugins().planners}
