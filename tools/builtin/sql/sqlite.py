"""Running statements on a SQLite file."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tools.builtin.sql.script import Mode, Params, Statement, StatementResult, first_rows
from tools.context import Context
from tools.core.errors import ToolError

_CHANGES_ROWS = ("INSERT", "UPDATE", "DELETE", "REPLACE")
# These would reach other files, or all databases of this process.
_FORBIDDEN_PRAGMAS = ("temp_store_directory", "soft_heap_limit", "hard_heap_limit")
_LARGEST_VALUE = 100_000_000


def run(
    path: Path, script: Sequence[Statement], params: Params, mode: Mode, context: Context
) -> list[StatementResult]:
    access = "ro" if mode is Mode.READ else "rw" if path.exists() else "rwc"
    if mode is Mode.TRY and not path.exists():
        access = "memory"
    if not path.is_file() and (mode is Mode.READ or script[0].verb != "CREATE"):
        raise ToolError(f"There is no database {path.name}, as a file or as a connection.")
    try:
        with closing(
            sqlite3.connect(
                f"{path.as_uri()}?mode={access}", timeout=10, isolation_level=None, uri=True
            )
        ) as database:
            database.text_factory = lambda data: data.decode(errors="backslashreplace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LARGEST_VALUE)
            database.set_progress_handler(
                lambda: context.stop.is_set() or context.seconds_left <= 0, 10_000
            )
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("BEGIN" if mode is Mode.READ else "BEGIN IMMEDIATE")
            database.set_authorizer(_authorize)
            answers = [_execute(database, statement, params) for statement in script]
            database.set_authorizer(None)
            database.execute("COMMIT" if mode is Mode.WRITE else "ROLLBACK")
            return answers
    except (sqlite3.Error, OverflowError) as error:
        cause = "it took too long, or was stopped" if str(error) == "interrupted" else error
        raise ToolError(f"Nothing was changed: {cause}.") from None


def can_try(script: Sequence[Statement]) -> bool:
    """Whether a rollback undoes all the statements. Only a pragma can outlast one."""
    return all(statement.verb != "PRAGMA" for statement in script)


def _execute(database: sqlite3.Connection, statement: Statement, params: Params) -> StatementResult:
    before = database.total_changes
    cursor = database.execute(statement.text, params or ())
    columns = [column[0] for column in cursor.description or ()]
    rows = first_rows(cursor)
    cursor.close()
    affected = database.total_changes - before  # with what cascades and triggers did
    return StatementResult(
        statement.verb,
        columns,
        rows,
        affected if affected or statement.verb in _CHANGES_ROWS else None,
    )


def _authorize(action: int, name: str | None, *_: str | None) -> int:
    escapes = action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_TRANSACTION)
    pragma = action == sqlite3.SQLITE_PRAGMA and (name or "").lower() in _FORBIDDEN_PRAGMAS
    return sqlite3.SQLITE_DENY if escapes or pragma else sqlite3.SQLITE_OK
