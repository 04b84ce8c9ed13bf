"""The page that judges a recorded run's calls again, by today's policy."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import Autonomy, Run, Threshold
from runs.services.access import find
from runs.services.policy import simulation
from runs.web.frame import actor_of


@require_safe
def page(request: HttpRequest, id: str) -> HttpResponse:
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
