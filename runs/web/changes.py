"""A run's changes as one diff, and undo."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import Run
from runs.services.access import find
from runs.services.runs import changes
from runs.web import whole_diff
from runs.web.frame import actor_of
from runs.web.refusals import FORM_METHODS, go_to
from runs.web.runs import shared_context


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    preview = changes.overall(actor=actor, run_id=id)
    if whole_diff.is_asked_for(request):
        return whole_diff.page(request, run, preview)
    context = {"preview": preview, "workspace": run.workspace}
    return render(request, "runs/changes.html", shared_context(actor, run) | context)


@FORM_METHODS
def undo(request: HttpRequest, id: str) -> HttpResponse:
    actor, asked = actor_of(request), request.method == "POST"
    run = find(actor, Run, id)
    plan = changes.undo(
        actor=actor,
        run_id=id,
        call_id=request.GET.get("call"),
        preview=not asked,
        digest=request.POST.get("digest", ""),
    )
    if asked:
        return go_to(request, run.get_absolute_url())
    if whole_diff.is_asked_for(request):
        return whole_diff.page(request, run, plan.preview)
    context = {"undo": plan, "workspace": run.workspace}
    return render(request, "runs/undo.html", shared_context(actor, run) | context)
