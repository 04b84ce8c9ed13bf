"""A run's page, and the pages and files that belong to it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from runs.models import Call, Conversation, Promotion, Role, Run
from runs.services.access import Actor, find, role_in
from runs.services.runs import changes, comparisons, drafts, reports
from runs.web import fragments, processes, thread, versions
from runs.web.census import Census
from runs.web.diffs import DiffBudget
from runs.web.frame import actor_of, context_of
from runs.web.levels import levels_of
from runs.web.viewer import answers
from runs.web.viewer.viewer import Viewer


def shared_context(actor: Actor, run: Run) -> dict[str, Any]:
    role = role_in(actor, run.workspace_id)
    may_act = role is not None and role.includes(Role.OPERATOR)
    return {
        "run": run,
        "actor": actor,
        "may_act": may_act,
        "may_fork": may_act and _can_be_forked(run),
        "undoable_kinds": changes.undoable_kinds(run) if may_act else [],
        "levels": levels_of(run),
        "level": run.conversation.level_in_force,
        "diff_budget": DiffBudget(),
    }


def _can_be_forked(run: Run) -> bool:
    return run.kind.helix_runs_its_calls and not run.pruned_at and not drafts.why_no_drafts()


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    run.conversation = Conversation.objects.select_related("workspace").get(pk=run.conversation_id)
    run.workspace, census = run.conversation.workspace, Census.of(run)
    window = fragments.Window.of(run, request.GET.get("until", ""))
    shared = shared_context(actor, run) | {"csrf_token": get_token(request)}
    stream = "".join(fragment.render(shared) for fragment in fragments.stream(run, window, census))
    context = {"stream": mark_safe(stream), "window": window}
    if request.GET.get("part") == "steps":
        return render(request, "runs/unfolded.html", shared | context)
    context |= fragments.surroundings(run, census)
    context |= thread.around(run) if census.has_a_thread else {}
    context["is_at_the_head"] = not window.last and not context["successor"]
    context["processes"] = processes.views(run)
    return render(request, "runs/page.html", context_of(actor, run.workspace) | shared | context)


@require_safe
def task_page(request: HttpRequest, id: str) -> HttpResponse:
    run = find(actor_of(request), Run, id)
    context = {"run": run, "workspace": run.workspace, "version": versions.of_tasks(run)}
    return render(request, "runs/tasks.html", context)


@require_safe
def report_file(request: HttpRequest, id: str) -> HttpResponse:
    text = reports.as_markdown(actor=actor_of(request), run_id=id)
    headers = {"Content-Disposition": f'attachment; filename="helix-{id}.md"'}
    return HttpResponse(text, "text/markdown; charset=utf-8", headers=headers)


@require_safe
def receipt_file(request: HttpRequest, id: str) -> HttpResponse:
    promotion = find(actor_of(request), Promotion, id)
    headers = {"Content-Disposition": f'attachment; filename="receipt-{promotion.pk}.json"'}
    return HttpResponse(promotion.receipt, "application/json", headers=headers)


@require_safe
def call_page(request: HttpRequest, id: str) -> HttpResponse:
    call = find(actor_of(request), Call, id)
    comparison = comparisons.stored(call.change_set, call.preview)
    viewer = Viewer.on_page(request, comparison, call.run, request.path)
    if answers.is_asked_for(request):
        return answers.answer(request, viewer)
    context = {"call": call, "run": call.run, "workspace": call.run.workspace, "viewer": viewer}
    return render(request, "runs/call.html", context | {"version": versions.of_call(call)})
