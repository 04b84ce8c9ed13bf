"""The health check, which needs no login."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from runs.services.system import health


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    found = health.check()
    state = {"ok": found.ok, "database": found.database, "workers": found.workers}
    return JsonResponse(state, status=200 if found.ok else 503)
