"""The home page, and a workspace's page, where work is started."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.models import Role, Run, SavedRunbook, Workspace
from runs.planners.model.settings import NO_MODEL, configured_model
from runs.planners.runbook import reader
from runs.services import example, starting, workspaces
from runs.services.access import find, role_in, visible
from runs.web.frame import actor_of
from runs.web.refusals import go_to
from runs.web.runs import LEVELS


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    runs = visible(actor_of(request), Run).select_related("workspace").order_by("-created_at")
    return render(request, "home.html", {"runs": runs[:20]})


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    name, path = request.POST.get("name", ""), request.POST.get("path", "").strip()
    workspace = workspaces.create(actor=actor_of(request), name=name, path=path or None)
    return go_to(request, reverse("workspace", args=[workspace.pk]))


@require_POST
def create_example(request: HttpRequest) -> HttpResponse:
    runbook = example.create(actor=actor_of(request))
    return go_to(request, reverse("workspace", args=[runbook.workspace_id]))


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    workspace = find(actor, Workspace, id)
    role = role_in(actor, workspace.pk)
    context = {
        "workspace": workspace,
        "may_act": role and role.includes(Role.OPERATOR),
        "levels": LEVELS,
        "no_model": "" if configured_model() else NO_MODEL,
        "runbooks": [(saved, reader.read(saved.text)) for saved in workspace.runbooks.all()],
        "runs": workspace.runs.order_by("-created_at")[:20],
    }
    return render(request, "workspaces/page.html", context)


@require_POST
def start(request: HttpRequest, id: str) -> HttpResponse:
    actor, form = actor_of(request), request.POST
    work = {
        key: form.get(key, "").replace("\r\n", "\n") for key in ("goal", "runbook") if key in form
    }
    if "saved" in form:
        work["runbook"] = find(actor, SavedRunbook, form.get("saved", "")).text
    run = starting.start(
        actor=actor,
        workspace_id=id,
        autonomy=form.get("autonomy"),
        goal=work.get("goal"),
        runbook=work.get("runbook"),
    )
    return go_to(request, run.get_absolute_url())
