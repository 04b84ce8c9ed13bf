"""Figures on the runs that a person can see."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from statistics import median

from django.utils import timezone

from runs.models import FINAL, Approval, CardKind, Run
from runs.services.access import Actor, visible


@dataclass
class Insights:
    days: list[date]
    outcomes: Counter[str] = field(default_factory=Counter)
    cost_by_day: dict[date, float] = field(default_factory=dict)
    waiting_by_day: dict[date, float] = field(default_factory=dict)  # seconds, by a card's opening
    waits: list[float] = field(default_factory=list)
    asking: Counter[str] = field(default_factory=Counter)

    @property
    def median_wait(self) -> float:
        return median(self.waits) if self.waits else 0


def gather(*, actor: Actor, days: int, workspace_id: str = "") -> Insights:
    now = timezone.now()
    found = Insights([now.date() - timedelta(days=back) for back in reversed(range(days))])
    found.cost_by_day, found.waiting_by_day = (dict.fromkeys(found.days, 0.0) for _ in range(2))
    span = (datetime.combine(found.days[0], datetime.min.time(), now.tzinfo), now)
    runs = visible(actor, Run).filter(
        created_at__range=span, parent=None
    )  # a child's cost is its parent's
    cards = visible(actor, Approval).filter(created_at__range=span)
    if workspace_id:
        runs, cards = runs.filter(workspace=workspace_id), cards.filter(run__workspace=workspace_id)
    for status, at, usage in runs.values_list("status", "created_at", "usage").iterator():
        found.outcomes[status if status in FINAL else "active"] += 1
        found.cost_by_day[at.date()] += usage["cost_usd"]
    columns = cards.values_list("created_at", "closed_at", "kind", "tool", "args__command")
    for opened, closed, kind, tool, command in columns.iterator():
        found.waits.append(((closed or now) - opened).total_seconds())
        found.waiting_by_day[opened.date()] += found.waits[-1]
        if kind == CardKind.CALL:
            found.asking[" ".join(str(command).split()[:2]) if tool == "shell" else tool] += 1
    return found
