"""Showing and undoing what a run has changed in its workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet

from runs import locks
from runs.audit.chain import sha256
from runs.engine import lifecycle
from runs.engine.context.changes import (
    changing_among,
    family_calls,
    last_change,
    net_changes,
    pull_request_of,
    standing,
    whereabouts,
)
from runs.engine.context.tool_context import context_in
from runs.engine.drafts import reviews
from runs.engine.drafts.copies import Copy, draft_of
from runs.engine.promotions import suspension
from runs.engine.state import call_fields
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Invalid
from runs.models import ACTIVE, AT_WORK, Call, CallKind, PullRequest, Role, Run, folder_of_draft
from runs.services.access import Actor, find
from runs.services.runs import comparisons
from runs.services.runs.comparisons import Comparison
from runs.shapes import events
from runs.shapes.demands import NONE
from tools.base import Effect
from tools.changes.apply import apply, workspace_lock
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview
from tools.changes.undo import reverse
from tools.context import Context
from tools.core.errors import Stale, ToolError
from tools.core.text import shorten, some, storable
from tools.drafts.packing import why_not_removable


@dataclass(frozen=True)
class Undo:
    calls: Sequence[str]
    restored: ChangeSet
    run: Run
    sources: Sequence[Comparison]  # the changes of those calls
    conflicts: Sequence[str]  # files with later edits; any conflict prevents the whole undo
    cannot_undo: Sequence[str]
    done: bool = False

    @cached_property
    def comparison(self) -> Comparison:
        """What is restored, for a page."""
        return comparisons.of_changes(self.restored, self.run, self.sources)

    @cached_property
    def preview(self) -> Preview:
        """The same with all its diffs, for the API and the audit."""
        return comparisons.with_every_diff(self.restored, self.run)

    @property
    def digest(self) -> str:
        return sha256(" ".join(self.calls))


def overall(*, actor: Actor, run_id: str) -> Preview:
    """Return one diff of all the run's changes that have not been undone."""
    return net_changes(find(actor, Run, run_id))()


def where_they_are(run: Run) -> str:
    """Return a sentence on where a run's changes are, or "" if it works in place."""
    return whereabouts(run)


def pull_request_with(run: Run) -> PullRequest | None:
    """Return the pull request that has the run's changes."""
    return pull_request_of(run)


def last_changed_at(run: Run) -> datetime | None:
    """Return when the run or one of its children last changed a file, or had a change undone."""
    return last_change(run)


def latest(run: Run, *, has_children: bool) -> QuerySet[Call]:
    """Return the last few calls that changed files and have not been undone, newest first."""
    calls = family_calls(run) if has_children else run.calls.all()
    changing = changing_among(calls, run).filter(tally__isnull=False, undone_at=None)
    return changing.only("tally", "run").order_by("-applied_at")[:8]


def undoable_kinds(run: Run) -> Sequence[str]:
    """Return the kinds of the run's calls that undo can take back. It is empty if there are none.

    While a draft is open its steps can be undone, and afterwards only its merge.
    """
    if run.pruned_at:
        return []
    if run.draft_id is None or draft_of(run).is_open:
        return CallKind.values
    merges = standing(run.calls.filter(kind=CallKind.MERGE))
    return [CallKind.MERGE] if merges.exists() else []


def undo(
    *,
    actor: Actor,
    run_id: str,
    call_id: str | None = None,
    preview: bool = False,
    digest: str | None = None,
) -> Undo:
    """Undo one call, or a whole run. With `preview`, only say what the undo would do.

    With a preview's `digest`, the undo is refused unless it covers exactly the calls previewed.
    """
    run = find(actor, Run, run_id, Role.VIEWER if preview else Role.OPERATOR)
    if run.pruned_at:
        raise Conflict("Retention has removed this run's file contents, so it cannot be undone.")
    if call_id is not None and not family_calls(run).filter(pk=storable(call_id)).exists():
        raise Invalid("call", "That call is not part of this run. Choose one of the run's calls.")
    draft_id, undoable = _where_to_undo(run, call_id)
    context = context_in(draft_id, run.workspace)
    with workspace_lock(context.workspace_paths):
        _require_at_rest(Run.objects.get(pk=run.pk))
        if _where_to_undo(run, call_id)[0] != draft_id:
            raise Conflict("Nothing was undone: the draft has just ended. Look at the undo again.")
        calls = family_calls(run) if call_id is None else family_calls(run).filter(pk=call_id)
        applied = list(standing(undoable & calls))
        _require_a_removable_branch(run, applied, context)
        sources = [comparisons.of_applied(call.change_set, call.preview) for call in applied]
        earlier = undoable.exclude(undone_at=None).values_list("change_set", flat=True)
        undone = (ChangeSet.load(context.blobs, sha) for sha in earlier)
        reversal = reverse((source.changes for source in sources), context.root, undone)
        plan = Undo(
            calls=[call.pk for call in applied],
            restored=reversal.changes,
            run=run,
            sources=sources,
            conflicts=[storable(path) for path in reversal.conflicts],
            cannot_undo=[*map(storable, reversal.cannot), *_beyond_the_workspace(calls)],
            done=not preview,
        )
        if preview:
            return plan
        if any(call.consent and call.consent.demands != NONE for call in applied):
            find(actor, Run, run_id, Role.OWNER)  # an owner could also remove the rule
        if digest not in (None, plan.digest):
            raise Conflict("Nothing was undone: the run has changed since. Look at the undo again.")
        if plan.conflicts:
            raise _edited_since(plan.conflicts)
        if applied:
            _carry_out(actor, run, plan, context)
    return plan


def _where_to_undo(run: Run, call_id: str | None) -> tuple[str | None, QuerySet[Call]]:
    """Return the draft that holds the run's changes, or None for the folder, and their calls."""
    calls = family_calls(run)
    if run.draft_id is None:
        return None, calls
    draft, merges = draft_of(run), calls.filter(kind=CallKind.MERGE, applied_at__isnull=False)
    if merges.exists():
        if call_id and not merges.filter(pk=call_id).exists():
            raise Conflict("That step was made in a draft, which has been merged. Undo the merge.")
        return None, merges
    if not draft.is_open:
        raise Conflict(f"There is nothing to undo here. {whereabouts(run)}")
    if draft.runs.filter(calls__kind=CallKind.MERGE, calls__applied_at__isnull=False).exists():
        raise Conflict("A later run has merged this draft. Undo that run.")
    if draft.conflicts_to_write or draft.runs.filter(status__in=AT_WORK).exists():
        raise Conflict("A run is at work in this draft. Pause it first.")
    if not folder_of_draft(draft.pk).is_ready:
        try:
            Copy.of(draft, run.workspace).make()
        except ToolError as error:
            raise Conflict(storable(str(error))) from None
    return draft.pk, calls


def _carry_out(actor: Actor, run: Run, plan: Undo, context: Context) -> None:
    preview = plan.preview.store(context.blobs)
    # Record the intent first, so that the audit trail has it even after a crash half-way.
    with Journal.open(run.pk, actor.name) as journal:
        _require_at_rest(journal.run)
        journal.emit(events.UndoStarted(calls=plan.calls, preview=preview))
    try:
        apply(plan.restored, context.root, context.blobs, resuming=True)
    except (Stale, ToolError) as error:
        with Journal.open(run.pk, actor.name) as journal:
            journal.emit(events.UndoFailed(reason=storable(str(error))))
        if isinstance(error, Stale):
            raise _edited_since(error.moved) from None
        raise Conflict(str(error)) from None
    paths = plan.preview.paths
    with locks.workspace(run.workspace_id), Journal.open(run.pk, actor.name) as journal:
        call_fields.note_as_undone(plan.calls)
        undone = events.Undone(
            calls=plan.calls,
            preview=preview,
            paths=events.first_paths(paths) or [],
            cannot_undo=plan.cannot_undo,
        )
        journal.emit(undone)
        if paths and not journal.run.is_final:
            lifecycle.tell(journal, f"I undid your changes to {some(paths, 20)}.")
        undone_calls = Call.objects.filter(pk__in=plan.calls)
        suspension.after_an_undo(run, undone_calls, actor.name)
    if context.workspace_paths.origin:
        for waiting in Run.objects.filter(draft=run.draft_id, parent=None, status__in=ACTIVE):
            with Journal.open(waiting.pk, actor.name) as journal:
                reviews.make_anew(journal, f"{actor.name} undid changes in the draft.")


def _require_a_removable_branch(run: Run, applied: Sequence[Call], context: Context) -> None:
    for merge in (call for call in applied if call.kind == CallKind.MERGE):
        made, branch = ChangeSet.load(context.blobs, merge.change_set), draft_of(run).branch
        if branch and (problem := why_not_removable(made, branch, context.root)):
            raise Conflict(f"This cannot be undone. {problem}")


def _require_at_rest(run: Run) -> None:
    family = [run, *run.descendants()]
    if any(each.status in AT_WORK or lifecycle.effect_under_way(each) for each in family):
        raise Conflict("The run is at work. Pause it first.")


def _edited_since(paths: Sequence[str]) -> Conflict:
    return Conflict(f"Nothing was undone: it would overwrite later edits to {some(paths, 20)}.")


def _beyond_the_workspace(calls: QuerySet[Call]) -> list[str]:
    began = calls.filter(effect__in=(Effect.IRREVERSIBLE, Effect.IDEMPOTENT)).order_by("number")
    began = began.exclude(tool="sql", applied_at__isnull=False)  # in a draft, it has a change set
    return [
        f"what `{shorten(str(call.args.get('command', call.tool)), 100)}` did outside the workspace"
        if call.tool != "sql"
        else f"what `{shorten(call.gist, 100)}` did in the database"
        for call in began
    ]
