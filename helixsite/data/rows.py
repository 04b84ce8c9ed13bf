"""All rows, as JSON Lines that either database can take.

They go through the models as the migrations had them then, so this works on any earlier schema.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from helixsite.data.schema import Key

_OF_LIVE_PROCESSES = ("django_q.", "runs.lease")
_BATCH = 500


def dump(migrations: Sequence[Key], folder: Path) -> None:
    """As they all were at one moment. Nobody who writes has to wait."""
    folder.mkdir()
    with _snapshot():
        for model in _models(migrations):
            rows = model._base_manager.order_by("pk").values(*_names(model)).iterator(_BATCH)
            with _file_for(model, folder).open("w") as file:
                file.writelines(json.dumps(row, default=_as_text) + "\n" for row in rows)


def are_all_in(migrations: Sequence[Key], folder: Path) -> bool:
    return all(_file_for(model, folder).is_file() for model in _models(migrations))


def load(migrations: Sequence[Key], folder: Path) -> None:
    """Into a database that holds nothing worth keeping. Its schema becomes that of the rows."""
    executor = MigrationExecutor(connection)
    executor.migrate([(app, None) for app in executor.loader.migrated_apps])
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    wanted = dict.fromkeys(k for key in _nodes(migrations) for k in graph.forwards_plan(key))
    executor.migrate(list(wanted), [(graph.nodes[key], False) for key in wanted])
    models = _models(migrations)
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        for model in models:
            with _file_for(model, folder).open() as file:
                while lines := list(islice(file, _BATCH)):
                    model._base_manager.bulk_create(model(**json.loads(line)) for line in lines)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # Django's own transactions would take the write lock
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _nodes(migrations: Sequence[Key]) -> list[Key]:
    """Without those that a squashed one stands for."""
    graph = MigrationLoader(None).graph
    return [key for key in migrations if key in graph.nodes]


def _models(migrations: Sequence[Key]) -> list[Any]:
    apps = MigrationLoader(None).project_state(_nodes(migrations)).apps
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.proxy and not model._meta.label_lower.startswith(_OF_LIVE_PROCESSES)
        if model._meta.app_label in {app for app, _ in migrations}
    ]


def _names(model: Any) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def _file_for(model: Any, folder: Path) -> Path:
    return folder / f"{model._meta.db_table}.jsonl"


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
