"""Asking, from a job's thread, whether its driver still holds the run.

One thread asks for all jobs, and keeps its connection. Otherwise every effect would have to open a
connection, and many effects at once could use up those of PostgreSQL.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

from django.db import connection, connections

from runs.engine.state.journal import Fenced
from runs.errors import DATABASE_TROUBLE
from runs.models import Run, statements

_EPOCH = statements.Query(lambda pk: Run.objects.filter(pk=pk).values_list("epoch"))


def check(run_id: str, epoch: int) -> None:
    """Raise Fenced if another driver has taken over the run."""
    if _thread().submit(_epoch_of, run_id).result() != epoch:
        raise Fenced(run_id)


def disconnect() -> None:
    _thread().submit(connections.close_all).result()


def _epoch_of(run_id: str) -> int | None:
    try:
        rows = _EPOCH.rows(run_id)
    except DATABASE_TROUBLE:  # the database may have been restarted since the last check
        connection.close()
        rows = _EPOCH.rows(run_id)
    return rows[0][0] if rows else None


@cache
def _thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="fence")
