"""Cloned workspaces: preparing a fetch, recording it, and holding runs until the clone is there."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from runs.engine.context.tool_context import context_in, own_addresses
from runs.engine.drafts import neighbours
from runs.engine.jobs import Steps, lock_workspace
from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.models import (
    CardStatus,
    Clone,
    CloneStatus,
    Draft,
    RunStatus,
    Workspace,
    clones_folder,
)
from tools.clones import sources
from tools.clones.checkout import FreshTree
from tools.clones.fetching import Fetcher
from tools.clones.git import Report
from tools.clones.guard import PublicHosts
from tools.clones.mirrors import Mirrors, Tip
from tools.clones.refreshing import Refresh, Refreshed
from tools.clones.sources import Source
from tools.context import Context
from tools.core.text import storable

LONGEST_FETCH_SECONDS = 3600
_LOOK_AGAIN = timedelta(minutes=10)  # only a safety net, as the end of a clone wakes its runs
_IN_USE = "A run was working in the folder itself."


def reach_of(source: Source, *, by_admin: bool) -> PublicHosts:
    named = (str(source.destination),) if by_admin and source.destination else ()
    return PublicHosts(hosts=named, helix=own_addresses())


def refresh_for(clone: Clone, report: Report = lambda step, percent: None) -> Refresh:
    """Running the result does not use the database. Setting its `context.stop` ends it."""
    workspace = clone.workspace
    context = context_in(None, workspace)
    context.start_clock(LONGEST_FETCH_SECONDS)
    mirrors = _mirrors(workspace, context, report)
    fetcher = Fetcher(
        mirrors,
        reach_of(mirrors.source, by_admin=clone.by_admin),
        list(context.keyring.code_hosts.values()),
        int(settings.HELIX_CLONE_LIMIT_MB * 1_000_000),
    )
    last = Tip(clone.branch, clone.commit) if clone.is_ready else None
    is_in_use = neighbours.working_in_place().filter(workspace__path=workspace.path).exists()
    return Refresh(fetcher, context, workspace.branch, last, _IN_USE if is_in_use else "")


def fresh_tree_for(draft: Draft, workspace: Workspace, context: Context) -> FreshTree | None:
    """Return None for a draft that begins as the folder is. `context` is the workspace's."""
    if not draft.start_commit:
        return None
    return FreshTree(_mirrors(workspace, context), Tip(draft.start_branch, draft.start_commit))


def record(clone: Clone, refreshed: Refreshed, *, was_online: bool = True) -> None:
    """Hold the workspace's lock."""
    fetched = {"error": "", "fetched_at": timezone.now()} if was_online else {}
    Clone.objects.filter(pk=clone.pk).update(
        branch=storable(refreshed.folder.branch),
        commit=refreshed.folder.commit,
        why_behind=storable(refreshed.why_behind),
        notes=[storable(note) for note in refreshed.notes[:20]],
        **fetched,
    )


def wait_until_ready(journal: Journal) -> Steps[None]:
    """If the workspace does not have its files yet, the run now sleeps or waits at a card."""
    row = Clone.objects.filter(workspace=journal.run.workspace_id)
    if not journal.run.workspace.clone or row.get().is_ready:
        return
    yield from lock_workspace()  # so that the clone cannot end before this run can be woken
    clone = row.get()
    if clone.status == CloneStatus.CLONING:
        wake_at = timezone.now() + _LOOK_AGAIN
        reason = "It waits for the repository to be cloned."
        journal.set_status(RunStatus.SLEEPING, wake_at=wake_at, reason=reason)
    elif clone.status == CloneStatus.FAILED:
        cards.ask(
            journal,
            f"The repository could not be cloned. {clone.error}\n\nTry again under Repository in "
            "the workspace's settings. This run then goes on by itself.",
        )


def release_runs(workspace: Workspace) -> None:
    """Call this, with the workspace's lock, when a clone that was not ready gets a new status."""
    held = workspace.runs.filter(
        status__in=(RunStatus.SLEEPING, RunStatus.WAITING, RunStatus.PAUSED)
    )
    for run_id in list(held.values_list("pk", flat=True)):
        with Journal.open(run_id) as journal:
            if card := cards.pending_card(journal.run):
                cards.close_undecided(journal, card, CardStatus.CANCELLED)
            if journal.run.status in (RunStatus.SLEEPING, RunStatus.WAITING):
                journal.set_status(RunStatus.QUEUED)


def _mirrors(
    workspace: Workspace, context: Context, report: Report = lambda step, percent: None
) -> Mirrors:
    source = sources.parse(workspace.clone)
    return Mirrors(clones_folder() / workspace.pk, source, context.checkpoint, report)
