"""The Insights page. Its charts are SVG, as the content security policy allows no inline style."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from runs.models import DraftStatus
from runs.services.system import insights
from runs.web.frame import actor_of
from runs.web.text import dollars
from runs.web.times import duration
from tools.core.text import storable

_SPANS = ("7", "30", "90")
_OUTCOMES = ("completed", "partial", "blocked", "failed", "cancelled", "active")
_DRAFT_ENDINGS = {
    DraftStatus.MERGED: "applied, whole or in part",
    DraftStatus.BRANCHED: "put on a branch",
    DraftStatus.PUSHED: "pushed to a pull request",
    DraftStatus.DISCARDED: "discarded",
    DraftStatus.UNCHANGED: "had no changes",
    DraftStatus.OPEN: "still open",
}


@dataclass(frozen=True)
class Column:
    """In per cent of the chart."""

    x: float
    width: float
    height: float
    label: str

    @property
    def y(self) -> float:
        return 100 - self.height


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    highest: str
    total: str


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    span = request.GET["days"] if request.GET.get("days") in _SPANS else "30"
    workspace_id = storable(request.GET.get("workspace", ""))
    found = insights.gather(actor=actor_of(request), days=int(span), workspace_id=workspace_id)
    context = {
        "found": found,
        "span": span,
        "spans": _SPANS,
        "run_count": found.outcomes.total(),
        "outcomes": [(name, found.outcomes[name]) for name in _OUTCOMES],
        "draft_count": found.drafts.total(),
        "drafts": [(words, found.drafts[status]) for status, words in _DRAFT_ENDINGS.items()],
        "asked": found.asking.total(),
        "asking": found.asking.most_common(8),
        "cost": _by_day(found.cost_by_day, dollars),
        "waiting": _by_day(found.waiting_by_day, duration),
    }
    return render(request, "insights.html", context)


def _by_day(values: Mapping[date, float], words: Callable[[float], str]) -> Chart:
    highest, step = max(values.values()), 100 / len(values)
    columns = [
        Column(
            (index + 0.15) * step,
            0.7 * step,
            max(100 * value / highest, 1),
            f"{day:%d %b}: {words(value)}",
        )
        for index, (day, value) in enumerate(values.items())
        if value
    ]
    return Chart(columns, words(highest), words(sum(values.values())))
