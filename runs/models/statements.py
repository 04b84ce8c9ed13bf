"""SQL statements that every step needs, compiled once.

Django takes longer to build one of these statements than the database takes to run it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, IntegerField, JSONField, Model, QuerySet, Value
from django.db.models.base import ModelState
from django.db.models.functions import Cast

M = TypeVar("M", bound=Model)
_Columns = Sequence[tuple[str, Callable[[Any], Any] | None]]  # names, each with its adapter


@dataclass(frozen=True)
class _Compiled:
    model: Any
    sql: str
    params: Sequence[Any]
    # For each use of an argument: its index in `params`, and its index among the arguments.
    places: Sequence[tuple[int, int]]
    converters: Sequence[tuple[int, Any, Any]]


class Query(Generic[M]):
    """A query that is compiled on its first use.

    `build` returns the queryset. Its arguments must be strings that it only compares with columns.
    For a column of numbers, wrap the argument in `number`.
    """

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self._build = build
        self._compiled: _Compiled | None = None

    def rows(self, *arguments: str) -> list[list[Any]]:
        """Run a query that ends in `values_list`, and return its rows."""
        compiled = self._compiled = self._compiled or self._compile(len(arguments))
        params = list(compiled.params)
        for place, argument in compiled.places:
            params[place] = arguments[argument]
        database = connections[DEFAULT_DB_ALIAS]
        rows = list(map(list, _run(database, compiled.sql, params)))
        for row in rows:
            for column, convert, expression in compiled.converters:
                if row[column] is not None:
                    row[column] = convert(row[column], expression, database)
        return rows

    def first(self, *arguments: str) -> M | None:
        """Run a query for model instances, and return the first."""
        for found in self.all(*arguments):
            _remember(found)
            return found
        return None

    def all(self, *arguments: str) -> list[M]:
        """Run a query for model instances that will only be read."""
        rows = self.rows(*arguments)
        assert self._compiled
        return [self._compiled.model.from_db(DEFAULT_DB_ALIAS, None, row) for row in rows]

    def _compile(self, count: int) -> _Compiled:
        marks = [f"<argument {place}>" for place in range(count)]
        queryset = self._build(*marks)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        return _Compiled(
            queryset.model,
            sql,
            params,
            [(place, marks.index(param)) for place, param in enumerate(params) if param in marks],
            [(at, each, column) for at, (steps, column) in converters.items() for each in steps],
        )


def number(argument: str) -> Cast:
    return Cast(Value(argument), IntegerField())


def new(model: type[M], **values: Any) -> M:
    """Do the same as `model(**values)`, but faster. Give foreign keys by their ids."""
    fixed, made = _defaults(model)
    row = model.__new__(model)
    fresh = {name: make() for name, make in made.items() if name not in values}
    vars(row).update(fixed, **fresh, **values, _state=ModelState())
    return row


def insert(row: Model) -> None:
    """Insert a row. A primary key that the database generates is not read back."""
    sql, columns = _insertion(type(row))
    _run(connections[DEFAULT_DB_ALIAS], sql, _values(row, columns))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    _remember(row)


def update(row: Model, names: Sequence[str]) -> None:
    if names:
        sql, columns = _updating(type(row), tuple(names))
        _run(connections[DEFAULT_DB_ALIAS], sql, _values(row, columns))


def save(row: Model) -> None:
    """Write the fields that changed since this module read or wrote the row, or else all fields."""
    stored = getattr(row._state, "stored", {})
    _remember(row)
    now = vars(row._state)["stored"]
    update(
        row, [name for name, value in now.items() if name not in stored or value != stored[name]]
    )


def _remember(row: Model) -> None:
    """JSON is remembered as text, so that a change in place is noticed too."""
    values = vars(row)
    vars(row._state)["stored"] = {
        name: repr(values[name]) if is_json else values[name]
        for name, is_json in _assignable(type(row))
    }


def _run(database: Any, sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    if database.queries_logged or database.execute_wrappers:  # someone is counting or watching
        with database.cursor() as watched:
            watched.execute(sql, params)
            return watched.fetchall() if watched.description else []
    database.validate_no_broken_transaction()
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        cursor = database.connection.execute(_native(sql, database.vendor), params)
        return cursor.fetchall() if cursor.description else []


def _values(row: Model, columns: _Columns) -> list[Any]:
    values = vars(row)
    return [
        adapt(values[name]) if adapt and values[name] is not None else values[name]
        for name, adapt in columns
    ]


def _is_sqlite() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "sqlite"


@lru_cache(maxsize=2048)
def _native(sql: str, vendor: str) -> str:
    return sql.replace("%s", "?") if vendor == "sqlite" else sql


def _columns(fields: Sequence["Field[Any, Any]"]) -> _Columns:
    adapters: dict[str, Callable[[Any], Any] | None] = {
        "JSONField": json.dumps,
        "DateTimeField": _as_sqlite_keeps_it if _is_sqlite() else None,
        "CharField": str.__str__,  # psycopg would send an enum's name
    }
    return [(field.attname, adapters.get(field.get_internal_type())) for field in fields]


def _as_sqlite_keeps_it(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(" ").removesuffix("+00:00")


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    fields = model._meta.concrete_fields
    made = {f.attname: f.default for f in fields if f.has_default() and callable(f.default)}
    return {f.attname: f.get_default() for f in fields if f.attname not in made}, made


@cache
def _assignable(model: type[Model]) -> list[tuple[str, bool]]:
    """The name of each field, and whether it holds JSON."""
    fields = (field for field in model._meta.concrete_fields if not field.primary_key)
    return [(field.attname, isinstance(field, JSONField)) for field in fields]


@cache
def _insertion(model: type[Model]) -> tuple[str, _Columns]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    names, places = ", ".join(f'"{f.column}"' for f in fields), ", ".join(["%s"] * len(fields))
    sql = f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({places})'
    return sql, _columns(fields)


@lru_cache(maxsize=1024)
def _updating(model: type[Model], names: tuple[str, ...]) -> tuple[str, _Columns]:
    fields, key = [f for f in model._meta.concrete_fields if f.attname in names], model._meta.pk
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{key.column}" = %s'
    return sql, _columns([*fields, key])
