"""A run's page, and what can be done on it."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_POST, require_safe

from runs.data import storage
from runs.models import Call, Promotion, Role, Run
from runs.services.access import Actor, find, role_in
from runs.services.runs import changes, conversations, reports, steering
from runs.web import fragments, whole_diff
from runs.web.diffs import DiffBudget
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.levels import levels_in
from runs.web.refusals import go_to, stay_on

_WINDOW = 400  # events on one page of the stream


def shared_context(actor: Actor, run: Run) -> dict[str, Any]:
    role = role_in(actor, run.workspace_id)
    may_act = role and role.includes(Role.OPERATOR)
    return {
        "run": run,
        "actor": actor,
        "may_act": may_act,
        "levels": levels_in(run.workspace),
        "level": run.conversation.level_in_force,
        "diff_budget": DiffBudget(),
    }


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    until = request.GET.get("until", "")
    last = min(int(until), run.seq) if until.isdecimal() and len(until) < 10 else run.seq
    first = max(last - _WINDOW + 1, 1)
    shared = shared_context(actor, run) | {"csrf_token": get_token(request)}
    stream = "".join(fragment.render(shared) for fragment in fragments.stream(run, first, last))
    others = run.conversation.runs.filter(parent=None).only("title", "status", "conversation")
    context = {
        "stream": mark_safe(stream),
        "earlier": first - 1,
        "latest": last == run.seq,
        "meters": fragments.meters(run),
        "changing": changes.latest(run),
        "later": fragments.later_runs(run),
        "siblings": others.order_by("created_at"),
        **fragments.plan(run),
        **fragments.children(run),
    }
    return render(
        request, "runs/page.html", workspace_context(actor, run.workspace_id) | shared | context
    )


@require_safe
def task_page(request: HttpRequest, id: str) -> HttpResponse:
    run = find(actor_of(request), Run, id)
    return render(request, "runs/tasks.html", {"run": run, "workspace": run.workspace})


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
    preview = storage.preview(call.preview)
    if whole_diff.is_asked_for(request):
        return whole_diff.page(request, call.run, preview)
    context = {"call": call, "run": call.run, "workspace": call.run.workspace, "preview": preview}
    return render(request, "runs/call.html", context)


@require_POST
def steer(request: HttpRequest, id: str, action: str) -> HttpResponse:
    service = {"pause": steering.pause, "resume": steering.resume, "cancel": steering.cancel}[
        action
    ]
    return stay_on(request, service(actor=actor_of(request), run_id=id).get_absolute_url())


@require_POST
def set_level(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    conversations.update(
        actor=actor,
        conversation_id=run.conversation_id,
        autonomy=request.POST.get("autonomy"),
        threshold=request.POST.get("threshold"),
    )
    return stay_on(request, run.get_absolute_url())


@require_POST
def say(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    run = find(actor, Run, id)
    text = typed(request, "text")
    reached = steering.send_message(
        actor=actor, conversation_id=run.conversation_id, text=text, run_id=run.pk
    )
    shown_here = run.pk in (reached.pk, reached.parent_id, reached.root_id)
    return (stay_on if shown_here else go_to)(request, reached.get_absolute_url())
