"""The changes of a run, and of the runs that it delegated to, that are in the workspace now."""

from collections.abc import Callable
from datetime import datetime

from django.db.models import Max, QuerySet

from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.models import Call, Run
from tools.changes import undo
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview, preview_of


def family_ids(run: Run) -> list[str]:
    """Return the ids of a run and of all the runs that it delegated to."""
    return [run.pk, *run.descendants().values_list("pk", flat=True)]


def family_calls(run: Run) -> QuerySet[Call]:
    return Call.objects.filter(run__in=family_ids(run))


def standing(calls: QuerySet[Call]) -> QuerySet[Call]:
    """Keep the calls whose change sets were applied and not undone, in the order of applying."""
    return calls.filter(applied_at__isnull=False, undone_at=None).order_by("applied_at")


def standing_change_sets(run: Run) -> list[str]:
    return list(standing(family_calls(run)).values_list("change_set", flat=True))


def last_change(run: Run) -> datetime | None:
    changing = family_calls(run).filter(tally__isnull=False)
    times = changing.aggregate(applied=Max("applied_at"), undone=Max("undone_at"))
    return max(filter(None, times.values()), default=None)


def net_changes(run: Run) -> Callable[[], Preview]:
    """Return a function that combines the run's change sets into one preview.

    The database is read now. The returned function reads only files, which may take a while.
    """
    hashes = standing_change_sets(run)
    if not hashes:
        return Preview
    context = context_for(run.workspace)

    def combine() -> Preview:
        if run.pruned_at:
            return storage.GONE
        combined, _ = undo.combine(ChangeSet.load(context.blobs, sha) for sha in hashes)
        return preview_of(combined, context)

    return combine
