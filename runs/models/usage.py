"""What a run has cost, together with the runs that it delegated to.

A child's usage is added to its parent's `usage` column only once the child has ended and the
delegating call has finished. Until then, the column alone is too low.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from runs.models.run import ACTIVE, Run

Usage = dict[str, Any]  # the keys of a budget, each with a count or an amount

# The runs whose usage is in no other run's column. Summing over them counts everything once.
COUNTED_APART = Q(parent=None) | Q(status__in=ACTIVE) | Q(delegated_by__finished_at=None)


def total_usages(runs: QuerySet[Run] | Iterable[Run]) -> dict[str, Usage]:
    """Return each run's usage with that of all its descendants, by the run's id."""
    ids: QuerySet[Run, str] | list[str]
    if isinstance(runs, QuerySet):
        totals = dict(runs.prefetch_related(None).values_list("pk", "usage"))
        ids = runs.values_list("pk", flat=True)
    else:
        totals = {run.pk: dict(run.usage) for run in runs}
        ids = list(totals)
    descendants = Run.objects.filter(Q(parent__in=ids) | Q(root__in=ids)).filter(COUNTED_APART)
    for parent, root, usage in descendants.values_list("parent", "root", "usage"):
        for ancestor in {parent, root} & totals.keys():
            for key, amount in usage.items():
                totals[ancestor][key] = round(totals[ancestor][key] + amount, 6)
    return totals


def total_usage(run: Run) -> Usage:
    return total_usages([run])[run.pk]
