"""Running statements on PostgreSQL."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
import sqlglot
from psycopg.types.json import Jsonb
from psycopg.types.string import TextLoader

from tools.builtin.sql.script import Mode, Params, Statement, StatementResult, first_rows
from tools.classifier.sql.parsing import Parser, sql_allowance
from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.errors import Interrupted, ToolError
from tools.launch import credentials
from tools.secrets.connections import Connection

_SETTINGS = {
    "PGHOST": "host",
    "PGPORT": "port",
    "PGDATABASE": "dbname",
    "PGUSER": "user",
    "PGPASSWORD": "password",
    "PGSSLMODE": "sslmode",
    "PGSSLROOTCERT": "sslrootcert",
    "PGSSLCERT": "sslcert",
    "PGSSLKEY": "sslkey",
    "PGPASSFILE": "passfile",
    "PGOPTIONS": "options",
}
# These types are read as text: Python's have no months, no infinity and no years before 1.
_AS_TEXT = ("interval", "date", "time", "timetz", "timestamp", "timestamptz")
# A rollback takes back neither a sequence's step, nor what a trigger or a foreign table did.
_OUTLASTS_ROLLBACK = """
WITH RECURSIVE reached(id) AS (
    SELECT to_regclass(%(table)s)::oid
    UNION SELECT child FROM reached JOIN (
        SELECT confrelid, conrelid FROM pg_constraint
        WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
        UNION ALL SELECT inhparent, inhrelid FROM pg_inherits
    ) AS link(parent, child) ON parent = id
)
SELECT EXISTS (SELECT FROM pg_class JOIN reached ON oid = id
        WHERE relkind NOT IN ('r', 'p') OR relhasrules)
    OR EXISTS (SELECT FROM pg_trigger JOIN reached ON tgrelid = id WHERE NOT tgisinternal)
    OR %(defaults)s AND EXISTS (
        SELECT FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = to_regclass(%(table)s)
            AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) ~ '[a-z_]\\((?<!now\\()')
    )
"""


def run(
    connection: Connection,
    script: Sequence[Statement],
    params: Params,
    mode: Mode,
    context: Context,
) -> list[StatementResult]:
    """Run the statements. With Mode.TRY the result is empty if a trial could leave a trace."""
    try:
        with _connected(connection, context) as database:
            database.read_only = mode is Mode.READ
            if mode is Mode.TRY:
                database.execute(
                    "SET LOCAL lock_timeout = '2s'; SET LOCAL statement_timeout = '10s'"
                )
                parser = Parser("postgres", sql_allowance(context.checkpoint))
                if not all(_leaves_no_trace(database, each, parser) for each in script):
                    return []
            answers = [_execute(database, statement, params, mode) for statement in script]
            if mode is Mode.WRITE:
                _commit(database)
            return answers
    except (psycopg.Error, TypeError) as error:
        raise ToolError(f"Nothing was changed: {str(error).strip()}") from None


@contextmanager
def _connected(connection: Connection, context: Context) -> Iterator[psycopg.Connection[Any]]:
    """Connect to the database. Closing the connection rolls back whatever was not committed."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    with credentials.lend([connection], context, confined=False) as loan:
        # Empty values, so that libpq takes no password from the account that runs Helix.
        given = {"password": "", "passfile": str(loan.home / "none"), "connect_timeout": "10"}
        given |= {
            key: loan.variables[name] for name, key in _SETTINGS.items() if name in loan.variables
        }
        given |= {
            k: str(v) for k, v in psycopg.conninfo.conninfo_to_dict(connection.database_url).items()
        }
        database = psycopg.connect(
            psycopg.conninfo.make_conninfo(**given), application_name="helix"
        )
    for kind in _AS_TEXT:
        database.adapters.register_loader(kind, TextLoader)
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            if context.stop.is_set() or context.seconds_left <= 0:
                with suppress(psycopg.Error):
                    database.cancel_safe(timeout=5)

    watcher = threading.Thread(target=watch, daemon=True)
    with closing(database):
        watcher.start()
        try:
            yield database
        finally:
            done.set()
            watcher.join()


def _execute(
    database: psycopg.Connection[Any], statement: Statement, params: Params, mode: Mode
) -> StatementResult:
    numbered = isinstance(params, list) and re.search(r"\$1\b", statement.text)
    values: Any = (
        {k: _adapted(v) for k, v in params.items()}
        if isinstance(params, dict)
        else [*map(_adapted, params or ())]
    )
    with psycopg.RawCursor(database) if numbered else database.cursor() as cursor:
        # Both ways use the extended protocol, where the server refuses a second statement that
        # our own splitting might have missed.
        if mode is Mode.READ:
            with closing(cursor.stream(statement.text, values or None)) as stream:  # type: ignore[type-var]
                rows = first_rows(stream)
                columns = [column.name for column in cursor.description or ()]
            return StatementResult(statement.verb, columns or _columns_of_last(database), rows)
        before = _rows_changed(database)
        cursor.execute(statement.text, values or None, prepare=True)
        columns = [column.name for column in cursor.description or ()]
        changes = (cursor.statusmessage or "").startswith(("INSERT", "UPDATE", "DELETE", "MERGE"))
        rows = first_rows(cursor) if columns else []
        reported = cursor.rowcount if changes else 0
        affected = max(reported, _rows_changed(database) - before)
        return StatementResult(
            statement.verb, columns, rows, affected if affected or changes else None
        )


def _rows_changed(database: psycopg.Connection[Any]) -> int:
    """How many rows the transaction has changed so far, including by cascades and triggers."""
    total = "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_xact_user_tables"
    return int(database.execute(total).fetchall()[0][0] or 0)


def _columns_of_last(database: psycopg.Connection[Any]) -> list[str]:
    """The column names of the last statement, which a stream without rows does not give."""
    described = database.pgconn.describe_prepared(b"")
    return [
        (described.fname(at) or b"").decode(errors="replace") for at in range(described.nfields)
    ]


def _adapted(value: Any) -> Any:
    return Jsonb(value) if isinstance(value, dict) else value


def _commit(database: psycopg.Connection[Any]) -> None:
    try:
        database.commit()
    except psycopg.OperationalError as error:
        if database.broken:
            raise Interrupted(f"The connection was lost during the commit: {error}") from None
        raise


def _leaves_no_trace(
    database: psycopg.Connection[Any], statement: Statement, parser: Parser
) -> bool:
    try:
        tree = parser.tree(parser.tokens(statement.text) or [], statement.text)
    except TooComplex:
        return False
    if tree is None:
        return False
    kinds = [node.key for node in tree.walk()]
    changes = sum(kinds.count(kind) for kind in ("insert", "update", "delete", "merge"))
    table = (
        tree.this.find(sqlglot.exp.Table) if tree.key in ("insert", "update", "delete") else None
    )
    if table is None or changes != 1 or "anonymous" in kinds:
        return False
    name = ".".join(part.sql("postgres") for part in table.parts)
    asked = {"table": name, "defaults": tree.key == "insert" or "DEFAULT" in statement.text.upper()}
    return database.execute(_OUTLASTS_ROLLBACK, asked).fetchone() == (False,)
