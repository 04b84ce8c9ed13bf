"""Looking into a conversation's draft, asking for its review, and discarding it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from runs import locks
from runs.audit import ledger
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import closing, copies, reviews
from runs.engine.drafts.copies import Copy, largest_draft
from runs.engine.state import cards, new_run
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Invalid, NotFound
from runs.models import (
    ACTIVE,
    DRAFT_REVIEW,
    Approval,
    CardKind,
    CardStatus,
    Choice,
    Conversation,
    Draft,
    DraftStatus,
    Role,
    Run,
    RunStatus,
    Workspace,
    folder_of_draft,
)
from runs.services.access import Actor, find, visible
from runs.services.runs import deciding
from tools.changes.draft_facts import Commit
from tools.changes.patch import patch_of
from tools.changes.preview import Preview
from tools.changes.previewing import preview_of
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import shorten, storable
from tools.drafts import copying, review
from tools.drafts.opened import OpenDraft

_SECONDS = 300


@dataclass(frozen=True)
class DraftNow:
    draft: Draft
    preview: Preview  # the draft against its start, without the files that git ignores
    commits: Sequence[Commit]
    conflicts: Sequence[str]  # the files that would conflict with the folder as it is now


def why_no_drafts() -> str:
    return copies.why_no_drafts()


def require_possible(workspace: Workspace) -> None:
    """Raise Invalid unless a draft can be made now. It measures the folder, so hold no lock."""
    context = context_for(workspace)
    context.start_clock(_SECONDS)
    if not workspace.root.is_dir():
        raise Invalid("workspace", f"The workspace's folder, {workspace.path}, does not exist.")
    try:
        copying.require_possible(context, workspace.draft_excludes, largest_draft())
    except ToolError as error:
        raise Invalid("draft", storable(str(error))) from None


def open_drafts(actor: Actor) -> QuerySet[Draft]:
    drafts = visible(actor, Draft).filter(status=DraftStatus.OPEN)
    return drafts.select_related("conversation__workspace").order_by("created_at")


def with_their_runs(drafts: QuerySet[Draft]) -> QuerySet[Draft]:
    """Give each draft the ids of its `unfinished_run`, its `last_run` and its open `review`."""
    runs = Run.objects.filter(conversation=OuterRef("conversation"), parent=None)
    open_reviews = Approval.objects.filter(
        run__draft=OuterRef("pk"), kind=CardKind.REVIEW, status=CardStatus.PENDING
    )
    unfinished = runs.filter(status__in=ACTIVE).order_by("created_at")
    return drafts.annotate(
        unfinished_run=Subquery(unfinished.values("pk")[:1]),
        last_run=Subquery(runs.order_by("-created_at").values("pk")[:1]),
        review=Subquery(open_reviews.values("pk")[:1]),
    )


def is_being_copied(run: Run) -> bool:
    """Whether the run is waiting for the copy of its draft."""
    if run.status != RunStatus.RUNNING or run.draft_id is None:
        return False
    return not folder_of_draft(run.draft_id).is_ready


def open_draft_of(conversation: Conversation) -> Draft | None:
    return conversation.drafts.filter(status=DraftStatus.OPEN).first()


def idle_draft_of(conversation: Conversation) -> Draft | None:
    """Return the open draft if no run is using it, so that it waits for a person."""
    if not conversation.in_draft or _unfinished_run(conversation):
        return None
    return open_draft_of(conversation)


def look(*, actor: Actor, conversation_id: str) -> DraftNow:
    draft = _open_draft(find(actor, Conversation, conversation_id))
    with _looking_into(draft) as (opened, folder):
        preview = preview_of(review.ordinary_changes(opened), opened.context)
        return DraftNow(draft, preview, opened.commits, review.conflicts(opened, folder))


def patch(*, actor: Actor, conversation_id: str) -> bytes:
    """Return the draft's changes as a patch for `git apply`, against the draft's start."""
    draft = _open_draft(find(actor, Conversation, conversation_id))
    with _looking_into(draft) as (opened, _):
        return patch_of(review.ordinary_changes(opened), opened.context)


def ask_for_review(*, actor: Actor, conversation_id: str) -> Run:
    """Return the run that will open the review. An open review is made anew, as things are now."""
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    with locks.workspace(conversation.workspace_id):
        draft = _open_draft(conversation)
        if run := _unfinished_run(conversation):
            with Journal.open(run.pk, actor.name) as journal:
                _ask_again(journal, actor)
            return journal.run
        run = new_run.make(
            conversation.workspace,
            started_by=actor.name,
            user=actor.user,
            planner=DRAFT_REVIEW,
            title=shorten(f"Review: {conversation}", 120),
            draft=draft,
        )
        new_run.begin(run, conversation)
    return run


def discard(*, actor: Actor, conversation_id: str, draft_id: str | None = None) -> None:
    """Throw the open draft away. With `draft_id`, only if it is still that one."""
    conversation = find(actor, Conversation, conversation_id, Role.OPERATOR)
    with locks.workspace(conversation.workspace_id):
        draft = _open_draft(conversation)
        if draft_id not in (None, draft.pk):
            raise Conflict("That draft has ended, and the conversation has a newer one.")
        if run := _unfinished_run(conversation):
            with Journal.open(run.pk, actor.name) as journal:
                card = cards.pending_card(journal.run)
                if card is None or card.kind != CardKind.REVIEW:
                    raise Conflict("A run is using this draft. Cancel it first.")
                deciding.record(journal, actor, card, choice=Choice.DISCARD)
        else:
            closing.close(draft, DraftStatus.DISCARDED)
            about = {
                "conversation": conversation.pk,
                "title": conversation.title,
                "draft": draft.pk,
            }
            ledger.record(actor.name, "draft.discarded", conversation.workspace_id, **about)
    closing.remove_copy(draft.pk)


def _ask_again(journal: Journal, actor: Actor) -> None:
    run = journal.run
    card = cards.pending_card(run)
    if card and card.kind == CardKind.REVIEW:
        reviews.make_anew(journal, f"{actor.name} asked for the review to be brought up to date.")
    elif run.planner != DRAFT_REVIEW and not reviews.is_under_way(run):
        raise Conflict("A run is using this draft. Its review opens when it has finished.")


def _unfinished_run(conversation: Conversation) -> Run | None:
    runs = conversation.runs.filter(parent=None, status__in=ACTIVE)
    return runs.order_by("created_at", "pk").first()


def _open_draft(conversation: Conversation) -> Draft:
    if draft := open_draft_of(conversation):
        return draft
    raise NotFound("The conversation has no open draft.")


@contextmanager
def _looking_into(draft: Draft) -> Iterator[tuple[OpenDraft, Context]]:
    """Give the draft, and the context of its workspace's folder."""
    workspace = draft.conversation.workspace
    try:
        Copy.of(draft, workspace).make()
        copy = Copy.of(draft, workspace)
        copy.of_workspace.start_clock(_SECONDS)
        yield copy.open(copy.of_workspace), copy.of_workspace
    except (ToolError, OSError) as error:
        _open_draft(draft.conversation)  # it may have been merged or discarded meanwhile
        raise Conflict(storable(str(error))) from None
