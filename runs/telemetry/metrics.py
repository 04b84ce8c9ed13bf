"""Prometheus metrics. They are read from the database, so every web process gives the same."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Count, FloatField, Min, QuerySet, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from runs.models import (
    COUNTED_APART,
    Approval,
    CardKind,
    CardStatus,
    Choice,
    Decision,
    Delivery,
    Lease,
    Run,
    RunStatus,
)

_USAGE = {
    "turns": "Replies of a model.",
    "tool_calls": "Tool calls and checks.",
    "tokens": "Input and output tokens.",
    "cost_usd": "What models have cost, in US dollars.",
    "seconds": "Seconds of work.",
}


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Rows())
    return generate_latest(registry)


class _Rows(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        cards = Approval.objects.filter(status=CardStatus.PENDING)
        runs = GaugeMetricFamily("helix_runs", "Runs in each state.", labels=["status"])
        yield _counted(runs, Run.objects.all(), "status", RunStatus.values)
        waiting = GaugeMetricFamily("helix_open_cards", "Cards that wait.", labels=["kind"])
        yield _counted(waiting, cards, "kind", CardKind.values)
        decided = CounterMetricFamily("helix_decisions", "Decisions on cards.", labels=["choice"])
        yield _counted(decided, Decision.objects.all(), "choice", Choice.values)

        oldest = cards.aggregate(at=Min("created_at"))["at"] or now
        gauges = {
            "oldest_card_seconds": (
                "The age of the oldest open card.",
                (now - oldest).total_seconds(),
            ),
            "workers": ("Live drivers.", Lease.objects.filter(expires_at__gte=now).count()),
            "outbox": (
                "Notifications still to be sent.",
                Delivery.objects.exclude(due_at=None).count(),
            ),
            "undelivered": (
                "Notifications given up on.",
                Delivery.objects.filter(due_at=None).count(),
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"helix_{name}", meaning, value)

        sums = {key: Sum(Cast(KT(f"usage__{key}"), FloatField())) for key in _USAGE}
        for key, total in Run.objects.filter(COUNTED_APART).aggregate(**sums).items():
            yield CounterMetricFamily(f"helix_used_{key}", _USAGE[key], total or 0)


def _counted(
    family: GaugeMetricFamily | CounterMetricFamily,
    rows: QuerySet[Any],
    column: str,
    values: Sequence[str],
) -> Metric:
    counts = dict(rows.order_by().values_list(column).annotate(Count(column)))
    for value in values:
        family.add_metric([value], counts.get(value, 0))
    return family
