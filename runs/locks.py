"""The one order in which locks are taken, so that no two transactions wait for each other.

1. A draft's file lock and then its workspace's, for an apply, an undo or a copy. Neither is ever
   taken inside a transaction.
2. A row that belongs to the installation, such as an account or an MCP server with its tools.
3. The workspace. Its lock covers all that its runs share: conversations, triggers, claims, rules,
   members and every other setting.
4. A family, which is a top-level run and its descendants. The top-level run's row is the lock,
   and it covers their calls, tasks, cards and promotions.
5. The ledger, as the transaction ends.

Only the holder of a workspace may wait for a second family in it. So an ordinary step takes just
its family's lock, and a driver's batch takes only the families that are free.

SQLite has a single lock. The order is checked there too, so that any test finds a mistake.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from django.db import connection, transaction
from django.db.models import Model, QuerySet

from runs.models import Run, Workspace

M = TypeVar("M", bound=Model)


class OutOfOrder(Exception):
    """A mistake in Helix: waiting for this lock now could end in a deadlock."""


class _Held(NamedTuple):
    workspaces: frozenset[str]
    families: frozenset[str]
    last: list[Callable[[], None]] | None  # what waits for the end of the transaction


_NOTHING = _Held(frozenset(), frozenset(), None)
_held: ContextVar[_Held] = ContextVar("held", default=_NOTHING)


def atomic() -> AbstractContextManager[None]:
    """A transaction that writes to the ledger only as it ends, so that other locks can follow."""
    return _holding()


@contextmanager
def workspace(*ids: str) -> Iterator[None]:
    """A transaction that holds the lock of a workspace, or of several."""
    held = _held.get()
    wanted = set(ids) - held.workspaces
    if wanted and (held.workspaces or held.families):
        raise OutOfOrder("Lock every workspace at once, and before opening a run's journal.")
    with _holding(workspaces=wanted):
        if wanted:
            in_order(Workspace.objects.filter(pk__in=wanted))
        yield


def family(root_id: str, workspace_id: str) -> AbstractContextManager[None]:
    """A transaction in which a Journal may lock this family, as its first statement."""
    held = _held.get()
    if held.families and root_id not in held.families and workspace_id not in held.workspaces:
        raise OutOfOrder("Lock the workspace before changing the runs of two families.")
    return _holding(families=[root_id])


@contextmanager
def free_families(root_ids: Collection[str]) -> Iterator[Collection[str]]:
    """A transaction that holds those of the families that nobody else holds. Gives their ids."""
    with _holding():
        free = root_ids
        if _has_row_locks():
            roots = Run.objects.select_for_update(no_key=True, skip_locked=True)
            free = set(roots.filter(pk__in=root_ids).values_list("pk", flat=True))
        token = _held.set(_held.get()._replace(families=frozenset(free)))
        try:
            yield free
        finally:
            _held.reset(token)


def in_order(rows: QuerySet[Any]) -> None:
    """Lock rows of one kind. With `no_key`, others can still add rows that refer to them."""
    if _has_row_locks():
        list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))


def require_workspace(workspace_id: str) -> None:
    if workspace_id not in _held.get().workspaces:
        raise OutOfOrder("Lock the workspace before changing what its runs share.")


def at_the_end(write: Callable[[], None]) -> None:
    """Put off a write to the ledger until the outermost of this module's transactions ends."""
    if (last := _held.get().last) is None:
        _write_last([write])
    else:
        last.append(write)


def keep(rows: Sequence[M]) -> list[M]:
    """Those of the rows that nobody is deleting. They stay until the transaction has ended.

    A run calls this before it refers to a row that the holder of its workspace may delete.
    """
    if not rows or not _has_row_locks():
        return list(rows)
    table = connection.ops.quote_name(rows[0]._meta.db_table)
    with connection.cursor() as cursor:
        statement = f"SELECT id FROM {table} WHERE id = ANY(%s) FOR KEY SHARE SKIP LOCKED"
        cursor.execute(statement, [[row.pk for row in rows]])
        kept = {pk for (pk,) in cursor.fetchall()}
    return [row for row in rows if row.pk in kept]


def delete(rows: QuerySet[Any]) -> None:
    """Wait for whoever keeps the rows, so that what they have added is deleted too."""
    list(rows.select_for_update(of=["self"]).values_list("pk"))
    rows.delete()


@contextmanager
def _holding(workspaces: Collection[str] = (), families: Collection[str] = ()) -> Iterator[None]:
    outer = _held.get()
    last: list[Callable[[], None]] = []
    with transaction.atomic():
        token = _held.set(
            _Held(outer.workspaces.union(workspaces), outer.families.union(families), last)
        )
        try:
            yield
        finally:
            _held.reset(token)
        if outer.last is not None:
            outer.last.extend(last)
        elif last:
            _write_last(last)


def _write_last(writes: Sequence[Callable[[], None]]) -> None:
    if _has_row_locks():
        # Checking a foreign key locks the row that it names. Left to the commit, that lock would
        # come after the ledger's.
        connection.check_constraints()
    for write in writes:
        write()


def _has_row_locks() -> bool:
    return connection.features.has_select_for_update
