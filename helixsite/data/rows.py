"""Dumping and loading all rows, as JSON Lines that suit both SQLite and PostgreSQL.

The rows go through the historical models of their migrations, so any earlier schema works.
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


class Rows:
    """A folder with a file for each table that these migrations make."""

    def __init__(self, migrations: Sequence[Key], folder: Path) -> None:
        loader = MigrationLoader(None)
        self.folder = folder
        self.nodes = [key for key in migrations if key in loader.graph.nodes]  # not the squashed
        apps = {app for app, _ in migrations}
        self.models: list[Any] = [
            model
            for model in loader.project_state(self.nodes).apps.get_models(include_auto_created=True)
            if model._meta.app_label in apps and not model._meta.proxy
            if not model._meta.label_lower.startswith(_OF_LIVE_PROCESSES)
        ]

    def dump(self) -> None:
        """Write a consistent snapshot of all tables, without blocking any writer."""
        self.folder.mkdir()
        with _snapshot():
            for model in self.models:
                names = [field.attname for field in model._meta.concrete_fields]
                rows = model._base_manager.order_by("pk").values(*names).iterator(_BATCH)
                with self._file_for(model).open("w") as file:
                    file.writelines(json.dumps(row, default=_as_text) + "\n" for row in rows)

    def are_whole(self) -> bool:
        return all(self._file_for(model).is_file() for model in self.models)

    def load(self) -> None:
        """Replace the database's tables with these rows, and its schema with their schema."""
        self._make_tables()
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            for model in self.models:
                with self._file_for(model).open() as file:
                    while lines := list(islice(file, _BATCH)):
                        model._base_manager.bulk_create(model(**json.loads(line)) for line in lines)
            for statement in connection.ops.sequence_reset_sql(no_style(), self.models):
                cursor.execute(statement)

    def _make_tables(self) -> None:
        executor = MigrationExecutor(connection)
        executor.migrate([(app, None) for app in executor.loader.migrated_apps])
        executor = MigrationExecutor(connection)
        graph = executor.loader.graph
        wanted = dict.fromkeys(key for node in self.nodes for key in graph.forwards_plan(node))
        executor.migrate(list(wanted), [(graph.nodes[key], False) for key in wanted])

    def _file_for(self, model: Any) -> Path:
        return self.folder / f"{model._meta.db_table}.jsonl"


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


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
