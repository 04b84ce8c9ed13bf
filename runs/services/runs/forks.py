"""Forking: a new conversation that goes on from one step of another, in a draft of its own."""

from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.engine.context.tool_context import context_in
from runs.engine.drafts import forks, pull_requests
from runs.errors import Conflict, Invalid
from runs.models import Call, Conversation, Draft, Role, folder_of_draft
from runs.services.access import Actor, find
from runs.services.runs import conversations, drafts, starting
from tools.changes.apply import workspace_lock
from tools.core.errors import ToolError
from tools.core.text import shorten, storable
from tools.core.tree import remove


def fork(
    *,
    actor: Actor,
    conversation_id: str,
    call_id: str | None = None,
    model: str | None = None,
    effort: str | None = None,
) -> Conversation:
    """Fork just after a call, or from the conversation as it is now. That one is not changed."""
    source = find(actor, Conversation, conversation_id, Role.OPERATOR)
    starting.require_ours(source)
    if problem := drafts.why_no_drafts():
        raise Invalid("draft", problem)
    choice = {"model": source.model, "effort": source.effort}
    choice |= conversations.clean_model(model, effort)
    conversations.require_agents_own_model(
        source.workspace, source.agent, model=model, effort=effort
    )
    step = _step(source, call_id)
    if call_id and step and step.finished_at:
        as_of, in_draft = step.finished_at, step.run.draft
    else:
        as_of = timezone.now()
        in_draft = drafts.open_draft_of(source) or pull_requests.last_pushed(source.pk)
    workspace = source.workspace
    made = Conversation(
        workspace=workspace,
        title=shorten(f"Fork of {source}", 200),
        autonomy=source.autonomy,
        threshold=source.threshold,
        stuck_turns=source.stuck_turns,
        agent=source.agent,
        in_draft=True,
        branch=source.branch,
        forked_from=step,
        **choice,
    )
    if source.branch and not (in_draft or call_id):
        # The folder may be on another branch, so the fork's first run fetches and makes the draft.
        _save(actor, made, source, None)
        return made
    draft = Draft(conversation=made)
    with workspace_lock(context_in(draft.pk, workspace).workspace_paths):
        try:
            forks.fill(draft, source, in_draft, as_of)
        except ToolError as error:
            remove(folder_of_draft(draft.pk).path)
            raise Invalid("draft", storable(str(error))) from None
        _save(actor, made, source, draft)
    return made


def _save(actor: Actor, made: Conversation, source: Conversation, draft: Draft | None) -> None:
    with locks.workspace(made.workspace_id):
        made.save()
        if draft:
            draft.save()
        about = {"conversation": made.pk, "source": source.pk, "title": source.title}
        ledger.record(
            actor.name, "conversation.forked", made.workspace_id, **about, call=made.forked_from_id
        )


def _step(source: Conversation, call_id: str | None) -> Call | None:
    """Return the call that was named, or else the last one that has ended."""
    calls = Call.objects.filter(run__conversation=source).select_related("run")
    if call_id is None:
        return calls.exclude(finished_at=None).order_by("finished_at").last() or source.forked_from
    step = calls.filter(pk=storable(call_id)).first()
    if step is None:
        raise Invalid("call", "That call is not part of this conversation.")
    if step.finished_at is None:
        raise Conflict("That step has not ended yet. Fork from the one before it.")
    if source.runs.filter(pruned_at__isnull=False, finished_at__gte=step.finished_at).exists():
        raise Conflict("Retention has removed the files of that step, so it cannot be forked.")
    return step
