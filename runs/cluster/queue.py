"""Which queued runs a driver takes next."""

from collections import Counter
from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.engine.state.journal import Journal
from runs.models import ACTIVE, Lease, Run, RunStatus, statements

MOST_RUNS = 2000
AT_ONCE = 20
# A run whose workers keep dying is held beside ever fewer others like it. So the one that kills
# them ends up alone, and those that only died with it get past their step.
_SUSPECTS = {2: 16, 3: 1}  # from so many crashes on, so many at a time


def _ready() -> QuerySet[Run]:
    """A conversation has one active run; later ones wait."""
    created = OuterRef("created_at")
    ahead = Run.objects.filter(
        Q(created_at__lt=created) | Q(created_at=created, pk__lt=OuterRef("pk")),
        conversation=OuterRef("conversation"),
        status__in=ACTIVE,
        parent=None,
    )
    return Run.objects.filter(~Exists(ahead) | Q(depth__gt=0), status=RunStatus.QUEUED)


_WORKSPACES = statements.Query(
    lambda: Run.objects.filter(status=RunStatus.QUEUED).values_list("workspace").distinct()
)
_OLDEST = statements.Query(
    lambda workspace: (
        _ready()
        .filter(workspace=workspace)
        .order_by("crashes", "created_at")
        .values_list("pk", "crashes")[:AT_ONCE]
    )
)


def claim(lease: Lease, held: Collection[Run], most: int = AT_ONCE) -> list[Journal]:
    """Workspaces take turns, the one with the fewest runs first. None gets all of the room."""
    if not (workspaces := _WORKSPACES.rows()):
        return []
    shares = Counter(run.workspace_id for run in held)
    crashes = [run.crashes for run in held if run.crashes]
    waiting = {workspace: _OLDEST.rows(workspace) for (workspace,) in workspaces}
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
        for level, most in _SUSPECTS.items()
        if crashed >= level
    )


def _take(lease: Lease, run_id: str) -> Journal | None:
    with Journal.open(run_id) as journal:
        if journal.run.status != RunStatus.QUEUED:
            return None
        journal.set_status(RunStatus.RUNNING)
        journal.run.driver = lease.pk
    return journal
