"""The page of a workspace's memories."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.models import MemoryKind
from runs.services.workspaces import memories
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        given = {name: typed(request, name) for name in ("text", "kind", "scope")}
        memories.add(actor=actor, workspace_id=id, **given)
        return go_to(request, request.path)
    found = memories.search(actor=actor, workspace_id=id, query=request.GET.get("q", ""))
    context = {
        "page": Paginator(found, 50).get_page(request.GET.get("page")),
        "kinds": MemoryKind.values,
    }
    return render(
        request, "workspaces/memories.html", workspace_context(actor, id, "memories") | context
    )


@require_POST
def change(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if "remove" in request.POST:
        memory = memories.remove(actor=actor, memory_id=id)
    else:
        memory = memories.edit(
            actor=actor, memory_id=id, text=typed(request, "text"), kind=typed(request, "kind")
        )
    return go_to(request, reverse("memories", args=[memory.workspace_id]))
