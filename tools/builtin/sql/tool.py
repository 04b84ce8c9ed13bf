"""The `sql` tool."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import Field

from tools.base import Assessment, Effect, Forecast, Result
from tools.builtin.files.access import assess_reading, assess_writing, locate
from tools.builtin.sql import drafted, sqlite
from tools.builtin.sql.script import (
    Mode,
    Params,
    StatementResult,
    refuse_the_impossible,
    statements,
)
from tools.classifier.sql.parsing import sql_allowance
from tools.classifier.sql.risk import read_sql
from tools.context import Context
from tools.core.allowance import Checkpoint, never_stop
from tools.core.errors import Refused, ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import count, storable
from tools.registry import tool


def assess_query(
    query: str, dialect: str, params: Params = None, checkpoint: Checkpoint = never_stop
) -> Assessment:
    """Assess a query from its text alone, without looking at the database."""
    statements(query, dialect, params)
    reading = read_sql(query, dialect, sql_allowance(checkpoint))
    found = reading.riskiest
    reads = reading.only_reads
    return Assessment(
        found.risk,
        (f"It {found.reason}.",),
        effect=Effect.NONE if reads else Effect.IRREVERSIBLE,
        foreseeable=not reads,
    )


def _assess(context: Context, database: str, query: str, params: Params) -> Assessment:
    context.refuse_redacted(f"{query}{params}")
    connection = context.keyring.connections.get(database)
    refuse_the_impossible(statements(query, "postgres" if connection else "sqlite", params))
    if connection:
        if not connection.is_database:
            raise Refused(
                f"database: the connection {database} has neither PGHOST nor a DATABASE_URL."
            )
        if not find_spec("psycopg"):
            raise Refused(
                "database: PostgreSQL needs Helix to be installed with the extra [postgres]."
            )
        first = connection.first_use(context.used_connections)
        assessed = assess_query(query, "postgres", params, context.checkpoint).raised_by(first)
        return replace(assessed, connections=(database,) if first else ())
    assessed = assess_query(query, "sqlite", params, context.checkpoint)
    file = (assess_reading if assessed.effect is Effect.NONE else assess_writing)(context, database)
    raised = [Finding(file.risk, f"It {file.reasons[0]}.")] if file.risk.always_asks else []
    return replace(
        assessed.raised_by(raised),
        forbidden=file.forbidden,
        paths=file.paths,
        outside=file.outside,
        stays_inside=file.stays_inside,
    )


def _foresee(context: Context, database: str, query: str, params: Params) -> Forecast:
    try:
        answers = _run(context, database, query, params, Mode.TRY)
    except ToolError as error:
        return Forecast(f"A trial failed. {error}", identity="failed")
    if not answers:
        return Forecast("The rows are not counted, as a trial could leave a trace.")
    counts = [answer.affected for answer in answers if answer.affected is not None]
    lines = [StatementResult(answer.verb, affected=answer.affected).text() for answer in answers]
    affected = Finding(Risk.WRITE, f"It affects {count(sum(counts), 'row')}.")
    return Forecast(
        "\n".join(["Tried, and rolled back:", *lines]),
        (affected,) if counts else (),
        # The counts are rounded, because a busy table never gives the same count twice.
        identity=str([f"{rows:.2g}" for rows in counts]),
    )


@tool(risk=Risk.WRITE, timeout=300, predicate=_assess, foresee=_foresee, side_by_side=True)
def sql(
    context: Context,
    database: Annotated[str, Field(min_length=1, max_length=4096)],
    query: Annotated[str, Field(pattern=r"\S", max_length=200_000)],
    params: list[Any] | dict[str, Any] | None = None,
) -> Result:
    """Run SQL, in one transaction. Results come as a table of at most 1,000 rows.

    Args:
        database: A SQLite file in the workspace, or the name of a PostgreSQL connection.
        query: One or more statements.
        params: Values for the placeholders: ? or :name in SQLite, %s or %(name)s in PostgreSQL.
    """
    dialect = "postgres" if database in context.keyring.connections else "sqlite"
    reading = read_sql(query, dialect, sql_allowance(context.checkpoint))
    mode = Mode.READ if reading.only_reads else Mode.WRITE
    is_recorded = dialect == "sqlite" and mode is Mode.WRITE
    before = drafted.keep(context, database) if is_recorded else {}
    answers = _run(context, database, query, params, mode)
    text = storable("\n\n".join(answer.text(context.redactor.redact) for answer in answers))
    return Result(text, changes=drafted.changes_since(before, context))


def _run(
    context: Context, database: str, query: str, params: Params, mode: Mode
) -> list[StatementResult]:
    if connection := context.keyring.connections.get(database):
        from tools.builtin.sql import postgres  # it needs the optional psycopg

        return postgres.run(
            connection, statements(query, "postgres", params), params, mode, context
        )
    script = statements(query, "sqlite", params)
    if mode is Mode.TRY and not sqlite.can_try(script):
        return []
    return sqlite.run(locate(context, database).path, script, params, mode, context)
