"""The changes of a run, and of the runs that it delegated to, that have not been undone."""

from collections.abc import Callable
from datetime import datetime

from django.db.models import Max, Q, QuerySet

from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.models import Call, CallKind, Draft, DraftStatus, PullRequest, Run
from tools.changes import undo
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview
from tools.changes.previewing import line_counts, preview_of


def family_ids(run: Run) -> list[str]:
    """Return the ids of a run and of all the runs that it delegated to."""
    return [run.pk, *run.descendants().values_list("pk", flat=True)]


def family_calls(run: Run) -> QuerySet[Call]:
    return Call.objects.filter(run__in=family_ids(run))


def standing(calls: QuerySet[Call]) -> QuerySet[Call]:
    """Keep the calls whose change sets were applied and not undone, in the order of applying."""
    return calls.filter(applied_at__isnull=False, undone_at=None).order_by("applied_at")


def changing_calls(run: Run) -> QuerySet[Call]:
    return changing_among(family_calls(run), run)


def changing_among(calls: QuerySet[Call], run: Run) -> QuerySet[Call]:
    """Return the calls that hold the run's changes. Once its draft is merged, that is the merge.

    A branch changes no file of the folder, so it is described by the draft's own calls.
    """
    if run.draft_id is None:
        return calls
    merges = calls.filter(kind=CallKind.MERGE, applied_at__isnull=False)
    merges = merges.filter(Q(run__draft__branch="") | Q(undone_at__isnull=False))
    return merges if merges.exists() else calls.exclude(kind=CallKind.MERGE)


def standing_change_sets(run: Run) -> list[str]:
    return [change_set for change_set, _ in standing_hashes(run)]


def standing_hashes(run: Run) -> tuple[tuple[str, str], ...]:
    """Return the hash of each standing change set, with that of its preview."""
    return tuple(standing(changing_calls(run)).values_list("change_set", "preview"))


def last_change(run: Run) -> datetime | None:
    return last_change_by(family_calls(run))


def last_change_by(calls: QuerySet[Call]) -> datetime | None:
    """A merge only moves changes that were made earlier, so it counts only if it is undone."""
    times = calls.filter(tally__isnull=False).aggregate(
        applied=Max("applied_at", filter=~Q(kind=CallKind.MERGE)), undone=Max("undone_at")
    )
    return max(filter(None, times.values()), default=None)


def net_changes(run: Run, *, with_diffs: bool = True) -> Callable[[], Preview]:
    """Return a function that combines the run's change sets into one preview.

    The database is read now. The returned function reads only files, which may take a while.
    Without diffs, it takes the counts of lines from the calls' own previews where it can.
    """
    hashes = standing_hashes(run)
    if not hashes:
        return Preview
    context = context_for(run.workspace)

    def combine() -> Preview:
        if run.pruned_at:
            return storage.GONE
        sets = [ChangeSet.load(context.blobs, change_set) for change_set, _ in hashes]
        previews = (storage.preview(preview) for _, preview in hashes)
        counts = None if with_diffs else line_counts(zip(sets, previews, strict=True))
        return preview_of(undo.combine(sets)[0], context, counts)

    return combine


def pull_request_of(run: Run) -> PullRequest | None:
    """Return the request that the run's draft was pushed to."""
    pushed = PullRequest.objects.filter(drafts=run.draft_id, drafts__status=DraftStatus.PUSHED)
    return pushed.first() if run.draft_id else None


def whereabouts(run: Run) -> str:
    """Return a sentence on where the changes of a run in a draft are now. It is "" in place."""
    draft = Draft.objects.filter(pk=run.draft_id).first() if run.draft_id else None
    if draft is None:
        return ""
    merges = Call.objects.filter(run__draft=draft, kind=CallKind.MERGE, applied_at__isnull=False)
    merge = merges.first()
    if merge and merge.undone_at and draft.branch:
        return f"The branch {draft.branch} was made, and an undo has removed it again."
    if merge and merge.undone_at:
        return "The draft was merged, and that has been undone. A fork brings the work back."
    return _by_status(draft, merge, run)


def _by_status(draft: Draft, merge: Call | None, run: Run) -> str:
    match draft.status:
        case DraftStatus.MERGED:
            by = "" if merge is None or merge.run_id == run.family_id else " by a later run"
            if draft.remainder:
                return f"Some files were applied to the folder{by}. The rest went to a new draft."
            return f"The draft was applied to the folder{by}."
        case DraftStatus.BRANCHED:
            return f"The work is on the branch {draft.branch}. The folder's files were not changed."
        case DraftStatus.PUSHED if draft.pull_request:
            return f"The work is in the pull request {draft.pull_request.url}"
        case DraftStatus.DISCARDED:
            return "The draft was discarded. Nothing of it reached the folder."
        case DraftStatus.UNCHANGED:
            return "The draft had nothing to review, so the folder was not changed."
    if merge:
        return "The draft has been merged."
    return "The changes are in a draft, and not in the folder."
