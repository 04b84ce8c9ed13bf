"""Splitting SQL into the statements of one transaction, and showing their results as text."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import Any

from tools.classifier.sql.parsing import split
from tools.core.errors import Refused
from tools.core.text import count, shorten

Params = list[Any] | dict[str, Any] | None

MOST_ROWS = 1000
_WIDEST_CELL = 300
_MOST_STATEMENTS_IN_A_TRIGGER = 500
_BEGINS = re.compile(
    r"(BEGIN|START)(\s+(DEFERRED|IMMEDIATE|EXCLUSIVE))?(\s+(TRANSACTION|WORK))?", re.I
)
_ENDS = re.compile(r"(COMMIT|END)(\s+(TRANSACTION|WORK))?", re.I)
_NOT_IN_A_TRANSACTION = re.compile(
    r"""VACUUM\b | ALTER\s+SYSTEM\b | (CREATE|DROP)\s+(DATABASE|TABLESPACE)\b
      | (CREATE|DROP|REINDEX)(\s+\w+){1,2}\s+CONCURRENTLY\b
      | COPY\b.*\b(TO|FROM)\s+STD(IN|OUT)\b | PRAGMA\s+(\w+\.)?journal_mode\s*[=(]
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_CONTROL = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "PREPARE")


class Mode(Enum):
    READ = auto()  # on a connection that cannot write
    TRY = auto()  # run the statements, and roll them back
    WRITE = auto()


@dataclass(frozen=True)
class Statement:
    text: str
    verb: str


@dataclass(frozen=True)
class StatementResult:
    verb: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()  # at most one more than MOST_ROWS
    affected: int | None = None

    def text(self, redact: Callable[[str], str] = str) -> str:
        done = (
            self.verb
            if self.affected is None
            else f"{self.verb}: {count(self.affected, 'row')} affected"
        )
        if not self.columns:
            return done
        table = _table(self.columns, self.rows, redact)
        return table if self.affected is None else f"{table}\n{done}"


def statements(query: str, dialect: str, params: Params) -> list[Statement]:
    """Split a query. An outer BEGIN and COMMIT are dropped, as it runs in a transaction anyway."""
    found = list(_split(query, dialect))
    if len(found) > 2 and _BEGINS.fullmatch(found[0].text) and _ENDS.fullmatch(found[-1].text):
        found = found[1:-1]
    if not found:
        raise Refused("query: holds no statement.")
    if control := next((each.verb for each in found if each.verb in _CONTROL), None):
        raise Refused(f"query: it runs in one transaction of Helix's own. Leave out {control}.")
    if isinstance(params, list) and params and len(found) > 1:
        raise Refused("params: with several statements, give them by name.")
    return found


def refuse_the_impossible(script: Sequence[Statement]) -> None:
    """Refuse statements that cannot run here, so that no card asks about one that would fail."""
    for statement in script:
        if found := _NOT_IN_A_TRANSACTION.match(statement.text):
            what = shorten(found.group(), 60)
            raise Refused(f"query: `{what}` cannot run here. Use psql or sqlite3, in a shell call.")


def first_rows(rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    return list(islice(rows, MOST_ROWS + 1))


def _split(query: str, dialect: str) -> Iterable[Statement]:
    import sqlglot

    try:
        token_lists = list(split(sqlglot.tokenize(query, dialect)))
    except sqlglot.errors.SqlglotError as error:
        raise Refused(f"query: cannot be read. {shorten(str(error), 200)}") from None
    first = 0
    for index, tokens in enumerate(token_lists):
        if index - first > _MOST_STATEMENTS_IN_A_TRIGGER:
            raise Refused("query: a trigger has no END, or its body has too many statements.")
        start = token_lists[first][0]
        text = query[start.start : tokens[-1].end + 1]
        # A trigger's body has semicolons of its own.
        is_last = tokens is token_lists[-1]
        if dialect == "postgres" or sqlite3.complete_statement(f"{text};") or is_last:
            yield Statement(text, start.text.upper())
            first = index + 1


def _table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], redact: Callable[[str], str]
) -> str:
    widest = _WIDEST_CELL if len(rows) > 1 else 100_000
    cells = [
        [_cell(value, widest, redact) for value in row] for row in [columns, *rows[:MOST_ROWS]]
    ]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    total = (
        count(len(rows), "row")
        if len(rows) <= MOST_ROWS
        else f"the first {MOST_ROWS:,} rows; there are more"
    )
    return "\n".join(
        [lines[0], "-+-".join("-" * width for width in widths), *lines[1:], f"({total})"]
    )


def _cell(value: Any, widest: int, redact: Callable[[str], str]) -> str:
    if isinstance(value, bytes | memoryview):
        return f"({count(len(value), 'byte')})"
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = "NULL" if value is None else str(value).replace("\r", "\\r").replace("\n", "\\n")
    # Redact before cutting, so that no secret is cut in two and escapes its redaction.
    return text if len(text) <= widest else redact(text)[:widest] + "…"
