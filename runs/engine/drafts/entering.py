"""Giving a run its conversation's draft, with a copy that is ready to work in."""

from runs.engine.drafts import closing, fresh_start, pull_requests
from runs.engine.drafts.copies import Copy, copy_of, draft_of
from runs.engine.jobs import Steps, off_thread
from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.models import Draft, DraftStatus, folder_of_draft
from runs.shapes import events
from tools.core.errors import Interrupted, ToolError
from tools.core.text import storable
from tools.drafts.unrecorded import keep_originals


def enter(journal: Journal) -> Steps[bool]:
    """Return whether the run can work in its draft now. If it never can, a card says why."""
    try:
        if journal.run.draft_id is None:
            yield from _choose_draft(journal)
        draft = draft_of(journal.run)
        if _needs_a_fetch(journal, draft) and not (yield from fresh_start.choose(journal, draft)):
            return False
        yield from _prepare_copy(journal)
    except Interrupted:  # by a cancel, or because the worker is stopping
        return False
    except ToolError as error:
        cards.ask(journal, f"{storable(str(error))}\n\nAnswer to try again.")
        return False
    return True


def _choose_draft(journal: Journal) -> Steps[None]:
    """Go on in the draft that an earlier run left changes in. Otherwise begin a new one."""
    run = journal.run
    drafts = Draft.objects.filter(conversation=run.conversation_id, status=DraftStatus.OPEN)
    draft = drafts.first()
    if draft and draft.runs.exists() and not closing.has_processes(draft.pk):
        copy = Copy.of(draft, run.workspace, run)
        if (yield from off_thread(lambda: closing.is_unchanged(copy), stop=copy.of_draft.stop)):
            closing.close(draft, DraftStatus.UNCHANGED)
    # It is read again, because a person may have discarded it meanwhile.
    run.draft = drafts.first() or Draft.objects.create(conversation_id=run.conversation_id)
    journal.emit(events.DraftEntered(draft=run.draft.pk))


def _needs_a_fetch(journal: Journal, draft: Draft) -> bool:
    return bool(journal.run.workspace.clone) and not draft.start_branch


def _prepare_copy(journal: Journal) -> Steps[None]:
    draft = draft_of(journal.run)
    row, folder = Draft.objects.filter(pk=draft.pk), folder_of_draft(draft.pk)
    if not folder.is_ready:
        copy = copy_of(journal.run)
        yield from off_thread(copy.make, stop=copy.of_workspace.stop)
    if draft.start_commit and not folder.originals.exists():
        # The workspace's folder cannot tell what this draft's files began as.
        copy = copy_of(journal.run)
        yield from off_thread(
            lambda: keep_originals(copy.open(copy.of_draft)), stop=copy.of_draft.stop
        )
    if draft.size != folder.start.size:
        row.update(size=folder.start.size)
    yield from pull_requests.carry_over(journal, draft)
    if draft.conflicts_to_write:
        yield from off_thread(copy_of(journal.run).write_conflicts, repeatable=False)
        row.update(conflicts_to_write="")
