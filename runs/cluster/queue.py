"""Which queued runs a driver takes next."""

from collections import Counter
from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.engine.context import mcp_sessions
from runs.engine.drafts import processes
from runs.engine.state.journal import Journal
from runs.models import ACTIVE, Lease, Run, RunStatus, statements

MOST_RUNS = 2000
AT_ONCE = 20
# The more often a run's workers have died, the fewer such runs a driver holds at once. The run that
# causes the crashes ends up alone, and the runs that only died with it get past their step.
_LIMITS_BY_CRASHES = {2: 16, 3: 1}  # {number of crashes: most runs with at least that many}


def _ready(cluster: str) -> QuerySet[Run]:
    """Return the queued runs that this worker may start.

    A conversation's later runs wait for the first. One with background processes or MCP sessions
    stays with the worker that keeps them.
    """
    kept = processes.running().filter(draft__conversation=OuterRef("conversation"))
    sessions = mcp_sessions.live().filter(conversation=OuterRef("conversation"))
    # Child runs can start these on two workers at once, and one of them has to take the next run.
    stays_here = ~Exists(kept.exclude(keeper=cluster)) & (
        ~Exists(sessions) | Exists(sessions.filter(keeper=cluster)) | Exists(kept)
    )
    created = OuterRef("created_at")
    ahead = Run.objects.filter(
        Q(created_at__lt=created) | Q(created_at=created, pk__lt=OuterRef("pk")),
        conversation=OuterRef("conversation"),
        status__in=ACTIVE,
        parent=None,
    )
    in_turn = ~Exists(ahead) | Q(depth__gt=0)
    return Run.objects.filter(in_turn, stays_here, status=RunStatus.QUEUED)


_WORKSPACES = statements.Query(
    lambda: Run.objects.filter(status=RunStatus.QUEUED).values_list("workspace").distinct()
)
_OLDEST = statements.Query(
    lambda workspace, cluster: (
        _ready(cluster)
        .filter(workspace=workspace)
        .order_by("crashes", "created_at")
        .values_list("pk", "crashes")[:AT_ONCE]
    )
)


def claim(lease: Lease, held: Collection[Run], most: int = AT_ONCE) -> list[Journal]:
    """Take queued runs, each time from the workspace that has the fewest runs in this driver.

    No workspace can fill the driver, so there is always room for another workspace's runs.
    """
    if not (workspaces := _WORKSPACES.rows()):
        return []
    shares = Counter(run.workspace_id for run in held)
    crashes = [run.crashes for run in held if run.crashes]
    waiting = {workspace: _OLDEST.rows(workspace, lease.cluster) for (workspace,) in workspaces}
    claimed: list[Journal] = []
    while len(claimed) < most and any(waiting.values()):
        workspace = min((each for each in waiting if waiting[each]), key=shares.__getitem__)
        if shares[workspace] >= 4 * (MOST_RUNS - shares.total()):
            break
        run_id, crashed = waiting[workspace].pop(0)
        if _has_room_for(crashed, crashes) and (journal := _take(lease, run_id)):
            claimed.append(journal)
            crashes.append(crashed)
            shares[workspace] += 1
    return claimed


def _has_room_for(crashed: int, others: list[int]) -> bool:
    return all(
        sum(other >= level for other in others) < most
        for level, most in _LIMITS_BY_CRASHES.items()
        if crashed >= level
    )


def _take(lease: Lease, run_id: str) -> Journal | None:
    with Journal.open(run_id) as journal:
        if journal.run.status != RunStatus.QUEUED:
            return None
        journal.set_status(RunStatus.RUNNING)
        journal.run.driver = lease.pk
    return journal
