"""Making the draft of a fork: the files as they were just after one step."""

from datetime import datetime

from django.db.models import Q

from runs.engine.context.tool_context import context_in
from runs.engine.drafts import clones
from runs.engine.drafts.copies import Copy, plan_for
from runs.engine.drafts.history import applied_by, given_now, history_of
from runs.models import Call, CallKind, Conversation, Draft, folder_of_draft
from tools.changes.apply import workspace_lock
from tools.changes.model import Change, ChangeSet
from tools.core.blobs import Blobs
from tools.drafts.changes import Applied, History
from tools.drafts.copying import copy_draft, copy_workspace


def fill(fork: Draft, conversation: Conversation, source: Draft | None, as_of: datetime) -> None:
    """Make the copy of an unsaved draft, whose lock the caller holds. Raises ToolError.

    `source` is the draft that the conversation was in at that time, if any.
    """
    workspace, folder = conversation.workspace, folder_of_draft(fork.pk)
    context = context_in(None, workspace)
    if source:
        fork.start_branch, fork.start_commit = source.start_branch, source.start_commit
    elif workspace.clone:
        fork.start_branch = workspace.clone_state.branch
    if source and source.is_open and not _has_hosted_an_agent(source):
        Copy.of(source, workspace).make()
        with workspace_lock(context_in(source.pk, workspace).workspace_paths):
            source.refresh_from_db()
            if source.is_open:
                history = history_of(source, as_of=as_of)
                copy_draft(folder_of_draft(source.pk), folder, context, history.net(context.blobs))
                _note(fork, history)
                return
    plan = plan_for(context, workspace.draft_excludes)
    # Nothing may be applied between reading what has to be rewound and copying the folder.
    with workspace_lock(context.workspace_paths):
        own = history_of(source, as_of=as_of) if source else History([])
        history = History([*_rewinding(conversation, own, as_of, context.blobs), *own.applied])
        fresh_tree = clones.fresh_tree_for(fork, workspace, context)
        copy_workspace(folder, plan, context, history.net(context.blobs), fresh_tree)
    _note(fork, history)


def _has_hosted_an_agent(draft: Draft) -> bool:
    """Its commits and its latest edits have no change set, so a copy could not be rewound."""
    return Call.objects.filter(run__draft=draft, kind=CallKind.AGENT).exists()


def _note(fork: Draft, history: History) -> None:
    fork.given = [given_now(applied) for applied in history.applied]
    fork.size = folder_of_draft(fork.pk).start.size


def _rewinding(
    conversation: Conversation, own: History, as_of: datetime, blobs: Blobs
) -> list[Applied]:
    """Take back what the conversation has since done to the folder. That is the fork's start."""
    in_the_folder = Q(run__draft=None) | Q(kind=CallKind.MERGE, run__draft__branch="")
    since = Q(applied_at__gt=as_of) | Q(applied_at=None) | Q(undone_at__gt=as_of)
    calls = Call.objects.filter(in_the_folder, since, run__conversation=conversation)
    then = History([applied for _, applied in applied_by(calls, as_of)]).net(blobs)
    in_the_draft = {change.path for change in own.net(blobs).changes}
    changes = tuple(
        Change(change.path, change.after, change.after, change.role)
        for change in then.changes
        if change.path not in in_the_draft
    )
    if not changes:
        return []
    change_set = ChangeSet(changes, then.unrecorded).store(blobs)
    blobs.settle()
    return [Applied(change_set)]
