"""Figures on the runs that a person can see."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from statistics import median

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from runs.models import (
    FINAL,
    OUTCOME,
    SHORT_ENDINGS,
    Approval,
    Call,
    CallKind,
    CallStatus,
    CardKind,
    CardStatus,
    Choice,
    DecidedBy,
    Draft,
    OutcomeStatus,
    Promotion,
    Run,
    Spared,
    total_usages,
)
from runs.services.access import Actor, visible


@dataclass
class Insights:
    days: list[date]
    outcomes: Counter[str] = field(default_factory=Counter)
    cost_by_day: dict[date, float] = field(default_factory=dict)
    waiting_by_day: dict[date, float] = field(default_factory=dict)  # seconds, by a card's opening
    waits: list[float] = field(default_factory=list)
    asking: Counter[str] = field(default_factory=Counter)
    checking: float = 0  # seconds
    spared: dict[str, int] = field(default_factory=dict)
    stopped: dict[str, int] = field(default_factory=dict)
    drafts: Counter[str] = field(default_factory=Counter)  # by their status
    sent_back: int = 0  # reviews that asked for a change

    @property
    def cards_saved(self) -> int:
        return sum(self.spared.values())

    @property
    def cards_per_run(self) -> float:
        return len(self.waits) / max(self.outcomes.total(), 1)

    @property
    def median_wait(self) -> float:
        return median(self.waits) if self.waits else 0


def gather(*, actor: Actor, days: int, workspace_id: str = "") -> Insights:
    """The days are those of the current time zone, which on a page is the reader's."""
    now = timezone.localtime()
    found = Insights([now.date() - timedelta(days=back) for back in reversed(range(days))])
    found.cost_by_day, found.waiting_by_day = (dict.fromkeys(found.days, 0.0) for _ in range(2))
    span = (datetime.combine(found.days[0], datetime.min.time(), now.tzinfo), now)
    # A child's cost is its parent's, and a watcher is a part of the run that it watches.
    runs = visible(actor, Run).filter(created_at__range=span, parent=None).exclude(planner=OUTCOME)
    cards = visible(actor, Approval).filter(created_at__range=span)
    family = visible(actor, Run).filter(created_at__range=span)
    if workspace_id:
        runs, cards = runs.filter(workspace=workspace_id), cards.filter(run__workspace=workspace_id)
        family = family.filter(workspace=workspace_id)
    _weigh_governance(found, Call.objects.filter(run__in=family), cards)
    drafts = Draft.objects.filter(pk__in=runs.values("draft"))
    found.drafts.update(drafts.values_list("status", flat=True))
    found.sent_back = cards.filter(kind=CardKind.REVIEW, decisions__choice=Choice.REVISE).count()
    usages = total_usages(runs)
    rows = runs.values_list("pk", "status", "result__ending", "created_at")
    for pk, status, ending, at in rows.iterator():
        outcome = ending if ending in SHORT_ENDINGS else status
        found.outcomes[outcome if status in FINAL else "active"] += 1
        found.cost_by_day[timezone.localdate(at)] += usages[pk]["cost_usd"] if pk in usages else 0
    columns = cards.values_list("created_at", "closed_at", "kind", "tool", "args__command")
    for opened, closed, kind, tool, command in columns.iterator():
        found.waits.append(((closed or now) - opened).total_seconds())
        found.waiting_by_day[timezone.localdate(opened)] += found.waits[-1]
        if kind == CardKind.CALL:
            found.asking[" ".join(str(command).split()[:2]) if tool == "shell" else tool] += 1
    return found


def _weigh_governance(found: Insights, calls: QuerySet[Call], cards: QuerySet[Approval]) -> None:
    denied, blocked = Q(status=CallStatus.DENIED), Q(decided_by=DecidedBy.EVIDENCE.value)
    stopped = {
        "denied by policy": denied & ~blocked,
        "blocked for lack of evidence": denied & blocked,
        "rejected by a person": Q(status=CallStatus.REJECTED) & ~Q(kind=CallKind.MERGE),
        "edited by a person": Q(status=CallStatus.SUPERSEDED),
    }
    counted = [*stopped.values(), *(Q(spared=cause) for cause in Spared)]
    sums = calls.aggregate(
        checking=Sum(
            "seconds",
            filter=Q(kind__in=(CallKind.CHECK, CallKind.EVIDENCE)) | Q(run__planner=OUTCOME),
            default=0,
        ),
        **{f"n{at}": Count("pk", filter=condition) for at, condition in enumerate(counted)},
    )
    found.checking = sums.pop("checking")
    numbers = iter(sums.values())
    found.stopped = dict(zip(stopped, numbers, strict=False))
    found.spared = dict(zip(Spared.values, numbers, strict=True))
    found.stopped["cards that went stale"] = cards.filter(status=CardStatus.STALE).count()
    found.stopped["failed outcome checks"] = Promotion.objects.filter(
        call__in=calls, outcome=OutcomeStatus.FAILED
    ).count()
