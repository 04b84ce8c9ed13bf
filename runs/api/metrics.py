"""`GET /metrics`, for Prometheus."""

from importlib.util import find_spec

from django.http import HttpResponse
from rest_framework.decorators import api_view, schema
from rest_framework.request import Request

from runs.errors import Forbidden, NotFound


@api_view(["GET"])
@schema(None)
def scrape(request: Request) -> HttpResponse:
    """The metrics cover every workspace, so they need an admin's token, of any scope."""
    if not request.user.is_superuser:
        raise Forbidden("Only an admin's token can read the metrics.")
    if not find_spec("prometheus_client"):
        raise NotFound("The metrics need Helix to be installed with the extra [telemetry].")
    from runs.telemetry import metrics

    return HttpResponse(metrics.exposition(), "text/plain; version=0.0.4; charset=utf-8")
