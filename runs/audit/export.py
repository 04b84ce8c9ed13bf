"""Events as JSON Lines, or as CSV for a spreadsheet."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from runs.models import Event

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}
_COLUMNS = ("at", "workspace", "run", "seq", "type", "actor", "tool", "risk", "choice", "mac")
_BATCH = 2000


def chunks(events: QuerySet[Event], file_format: str) -> Iterator[str]:
    """Yield the events, oldest first. Each chunk has its own query, so no cursor stays open."""
    write: Callable[[Sequence[Sequence[Any]]], str] = _csv if file_format == "csv" else _jsonl
    if file_format == "csv":  # Without a byte order mark, Excel reads UTF-8 as a legacy encoding.
        yield "\ufeff" + _csv([(*_COLUMNS, "data")])
    rows = events.order_by("id").values_list("id", *_COLUMNS, "text")
    after = 0
    while batch := list(rows.filter(id__gt=after)[:_BATCH]):
        after = batch[-1][0]
        yield write([(at.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), *rest) for _, at, *rest in batch])


def _jsonl(rows: Sequence[Sequence[Any]]) -> str:
    return "".join(
        json.dumps({**dict(zip(_COLUMNS, columns, strict=True)), "data": json.loads(text)}) + "\n"
        for *columns, text in rows
    )


def _csv(rows: Sequence[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(value: object) -> str:
    """Escape a cell that a spreadsheet would run as a formula, even after leading blanks."""
    cell = "" if value is None else str(value)
    starts_formula = cell.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20")
    if starts_formula or cell[:1] in ("\t", "\r", "\n"):
        return f"'{cell}"
    return cell
