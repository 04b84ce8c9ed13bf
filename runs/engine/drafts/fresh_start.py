"""Fetching before a draft of a cloned workspace is made, and choosing where that draft begins."""

from functools import partial

from runs.engine.drafts import clones
from runs.engine.jobs import Steps, lock_workspace, off_thread
from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.models import Clone, Conversation, Draft
from runs.shapes import events
from tools.clones.fetching import NoSuchBranch
from tools.clones.refreshing import Refreshed
from tools.core.errors import Interrupted, ToolError
from tools.core.text import storable

_MINUTE = "%Y-%m-%d %H:%M UTC"


def choose(journal: Journal, draft: Draft) -> Steps[bool]:
    """Give the draft its `start_branch`. Return False if a card now says that the fetch failed.

    A second failure does not stop the run again, since the person has been told what follows.
    """
    run = journal.run
    clone = Clone.objects.select_related("workspace").get(workspace=run.workspace_id)
    branch = Conversation.objects.get(pk=run.conversation_id).branch
    try:
        refreshed = yield from _refresh(clone, branch, online=True)
    except (Interrupted, NoSuchBranch):
        raise
    except ToolError as error:
        yield from lock_workspace()
        cause = storable(str(error))
        Clone.objects.filter(pk=clone.pk).update(error=cause)
        as_of = f"what was fetched at {clone.fetched_at:{_MINUTE}}"
        if not draft.fetch_failed:
            Draft.objects.filter(pk=draft.pk).update(fetch_failed=True)
            then = f"Answer to try again. If that fails too, the draft begins from {as_of}."
            cards.ask(journal, f"The repository could not be fetched. {cause}\n\n{then}")
            return False
        refreshed = yield from _refresh(clone, branch, online=False)
        journal.warn(f"The fetch failed, so this draft begins from {as_of}. {cause}")
    _begin_from(journal, draft, refreshed)
    return True


def _refresh(clone: Clone, branch: str, *, online: bool) -> Steps[Refreshed]:
    refresh = clones.refresh_for(clone)
    work = partial(refresh.run, branch, online=online)
    refreshed = yield from off_thread(work, stop=refresh.context.stop)
    yield from lock_workspace()
    clones.record(clone, refreshed, was_online=online)
    return refreshed


def _begin_from(journal: Journal, draft: Draft, refreshed: Refreshed) -> None:
    tip, name = refreshed.asked_for, storable(refreshed.asked_for.branch)
    is_as_the_folder = not tip.commit or (refreshed.folder == tip and not refreshed.why_behind)
    commit = "" if is_as_the_folder else tip.commit
    Draft.objects.filter(pk=draft.pk).update(start_branch=name, start_commit=commit)
    journal.emit(events.DraftFetched(draft=draft.pk, branch=name, commit=tip.commit or None))
    if not is_as_the_folder:
        why = f"The folder is on {refreshed.folder.branch}."
        if refreshed.why_behind:
            why = f"The folder could not be brought up to date. {refreshed.why_behind}"
        journal.warn(
            storable(
                f"{why} So this draft has {name} as it was fetched, without the folder's own edits "
                "and commits, which stay in the folder."
            )
        )
    for note in refreshed.notes[:5]:
        journal.warn(storable(note))
