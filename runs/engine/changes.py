"""The changes of a run that are in its workspace now."""

from django.db.models import QuerySet

from runs.engine.surroundings import context_for
from runs.models import Call, Run
from tools.changes import history
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview, preview_of


def standing(calls: QuerySet[Call]) -> QuerySet[Call]:
    """Those whose change sets were applied and not undone, in the order in which they were."""
    return calls.filter(applied=True, undone_at=None).order_by("position", "number")


def net_changes(run: Run) -> Preview:
    context = context_for(run.workspace)
    hashes = standing(run.calls.all()).values_list("change_set", flat=True)
    combined, _ = history.combine(ChangeSet.load(context.blobs, sha) for sha in hashes)
    return preview_of(combined, context)
