"""A workspace's page of triggers, and the pages of a simulation and of a replay."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from runs.data import storage
from runs.errors import Invalid
from runs.models import Autonomy, Mode, Run, Threshold
from runs.services.access import find
from runs.services.policy import simulation
from runs.services.workspaces import triggers
from runs.shapes import validation
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to


@FORM_METHODS
def page(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        given: dict[str, Any] = {
            name: text for name in triggers.SETTINGS if (text := typed(request, name).strip())
        }
        if (seconds := given.get("cooldown_seconds", "")).isdecimal() and len(seconds) < 12:
            given["cooldown_seconds"] = int(seconds)
        triggers.save(actor=actor, workspace_id=id, **given)
        return go_to(request, request.path)
    context = workspace_context(actor, id, "triggers")
    context |= {
        "triggers": context["workspace"].triggers.select_related("runbook"),
        "services": storage.plugins().services,
        "modes": Mode.values,
        "address": storage.address(),
    }
    return render(request, "workspaces/triggers.html", context)


@require_POST
def act(request: HttpRequest, name: str) -> HttpResponse:
    actor = actor_of(request)
    if "remove" in request.POST:
        return go_to(
            request,
            reverse("triggers", args=[triggers.remove(actor=actor, name=name).workspace_id]),
        )
    try:
        payload = json.loads(typed(request, "payload").strip() or "{}")
        validation.shallow(payload)
    except (ValueError, RecursionError):
        raise Invalid("payload", "must be JSON, of at most 50 levels.") from None
    if "simulate" not in request.POST:
        return go_to(
            request, triggers.emit(actor=actor, name=name, payload=payload).get_absolute_url()
        )
    context = {"found": triggers.simulate(actor=actor, name=name, payload=payload), "subject": name}
    place = workspace_context(actor, triggers.named(actor, name).workspace_id, "triggers")
    return render(request, "simulation.html", place | context)


@require_safe
def replay(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    level = {name: request.GET.get(name) for name in ("autonomy", "threshold")}
    run, calls = find(actor, Run, id), simulation.replay(actor=actor, run_id=id, **level)
    context = {
        "run": run,
        "workspace": run.workspace,
        "different": [call for call in calls if call.differs],
        "same": [call for call in calls if not call.differs],
        "autonomies": Autonomy.values,
        "thresholds": Threshold.values,
    }
    return render(request, "runs/replay.html", context)
