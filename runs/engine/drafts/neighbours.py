"""Warning two runs that work in place in the same folder, where each can spoil the other's work."""

import time
from functools import partial

from django.db.models import Q, QuerySet

from runs import locks
from runs.engine.context.permissions import permissions_in
from runs.engine.jobs import Steps, off_thread
from runs.engine.state.journal import Journal
from runs.models import ACTIVE, GATE, OUTCOME, SERVICE, Run, RunStatus
from runs.shapes import shared_folder

_MOST_WARNINGS = 3  # for one run, so that 300 runs do not make 90,000 warnings
_RETRY_SECONDS = 0.05
# An outside agent's run stays open while the agent is idle, and a watcher mostly sleeps.
_NOT_COUNTED = (GATE, OUTCOME)


def working_in_place() -> QuerySet[Run]:
    """Return the top-level runs that have begun in place and have not ended, the oldest first."""
    runs = Run.objects.filter(status__in=ACTIVE, parent=None, conversation__in_draft=False)
    has_not_begun = Q(status=RunStatus.QUEUED, last_call=0)
    return runs.exclude(has_not_begun).exclude(planner__in=_NOT_COUNTED).order_by("created_at")


def warn_both(journal: Journal) -> Steps[None]:
    """Warn as a run begins its work in place. It is safe to repeat."""
    run = journal.run
    if run.last_call or run.parent_id or run.planner in _NOT_COUNTED:
        return
    if permissions_in(journal).in_draft:
        return
    while not _try_to_warn(journal):
        yield from off_thread(partial(time.sleep, _RETRY_SECONDS))


def _try_to_warn(journal: Journal) -> bool:
    """Return False if someone else holds one of the other runs.

    Waiting for it could deadlock, and the workspace's lock would not help: two workspaces can
    have the same folder.
    """
    run = journal.run
    in_the_folder = working_in_place().filter(workspace__path=run.workspace.path)
    others = in_the_folder.exclude(conversation=run.conversation_id)
    if run.planner == SERVICE:  # they are meant to run side by side, and often start each other
        others = others.exclude(planner=SERVICE)
    oldest = list(others.only("title", "workspace", "warnings")[:_MOST_WARNINGS])
    for other in oldest:
        _warn(journal, other)
    unwarned = [other.pk for other in oldest if _needs_a_warning(other, run)]
    if not unwarned:
        return True
    with locks.free_families(unwarned) as free:
        for other_id in free:
            with Journal.open(other_id) as theirs:
                _warn(theirs, run)
        return len(free) == len(unwarned)


def _warn(journal: Journal, other: Run) -> None:
    if not journal.run.is_final and _needs_a_warning(journal.run, other):
        journal.warn(_warning_for(journal.run, other))


def _needs_a_warning(run: Run, other: Run) -> bool:
    given = shared_folder.among(run.warnings)
    return len(given) < _MOST_WARNINGS and _warning_for(run, other) not in given


def _warning_for(run: Run, other: Run) -> str:
    if other.workspace_id != run.workspace_id:  # this run's operators may not be allowed to see it
        return shared_folder.warning("A run of another workspace")
    return shared_folder.warning(f"The run “{other.title}” (`{other.pk}`)")
