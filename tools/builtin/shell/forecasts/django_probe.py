"""A script that the project's own Django runs in the sandbox. Helix does not import it."""

import inspect
import io
import json
import re
import sys
from typing import Any

from django.core.management import call_command, load_command_class
from django.db import connections, migrations
from django.db.migrations.loader import MigrationLoader


def report(arguments: "list[str]") -> None:
    """Print one line of JSON: `migrate --plan`, each migration's SQL, and what would be lost."""
    parser = load_command_class("django.core", "migrate").create_parser("", "migrate")
    alias = parser.parse_args(arguments).database
    connection = connections[alias]
    plan = _output("migrate", *arguments, "--plan")
    loader = MigrationLoader(connection)
    # An app with no applied migration has no data to lose. This matters because Django's own apps
    # drop a column in their first migrations.
    apps_in_use = {app for app, _ in loader.applied_migrations}
    has_tables = bool(set(connection.introspection.table_names()) - {"django_migrations"})
    dialect = {"postgresql": "postgres", "mysql": "mysql"}.get(connection.vendor, "sqlite")
    found: dict[str, Any] = {"text": plan, "code": "", "losses": [], "sql": [], "dialect": dialect}
    for app, short in re.findall(r"^(\w+)\.(\S+)$", plan, re.MULTILINE):
        name = f"{app}.{short}"
        migration = loader.graph.nodes[app, short]
        backwards = ["--backwards"] if (app, short) in loader.applied_migrations else []
        sql = _output("sqlmigrate", app, short, "--database", alias, *backwards)
        found["text"] += f"\n-- {name}\n{sql}"
        found["code"] += inspect.getsource(sys.modules[type(migration).__module__])
        if backwards:
            found["losses"].append(f"{name} is taken back")
        before = loader.project_state((app, short), at_end=False)
        is_djangos = type(migration).__module__.startswith("django.contrib.")
        for operation in _flat(migration.operations):
            if isinstance(operation, migrations.RunSQL):
                found["sql"].append([name, sql])
            elif _runs_code(operation):  # it can reach the data of every app
                if app in apps_in_use or (has_tables and not is_djangos):
                    found["losses"].append(f"{name} runs Python, which has no preview")
            elif app in apps_in_use and (loss := _loss(operation, app, before)):
                found["losses"].append(f"{name} {loss}")
    print("\n" + json.dumps(found))


def _runs_code(operation: Any) -> bool:
    return not operation.reduces_to_sql and getattr(operation, "code", None) is not _NOOP


def _loss(operation: Any, app: str, before: Any) -> str:
    if isinstance(operation, migrations.DeleteModel):
        return f"drops the model {operation.name}"
    if isinstance(operation, migrations.RemoveField):
        return f"drops the field {operation.model_name}.{operation.name}"
    if isinstance(operation, migrations.AlterField):
        model = before.models.get((app, operation.model_name_lower))
        old = model and dict(model.fields).get(operation.name)
        if old and _narrows(old, operation.field):
            return f"converts {operation.model_name}.{operation.name}, which may cut its values"
    return ""


def _narrows(old: Any, new: Any) -> bool:
    was, now = old.get_internal_type(), new.get_internal_type()
    if was != now:
        return not any(was in way and now in way[way.index(was) :] for way in _WIDENING)
    limits = ("max_length", "max_digits", "decimal_places")
    sizes = [(getattr(old, name, None), getattr(new, name, None)) for name in limits]
    return any(after is not None and (size is None or after < size) for size, after in sizes)


def _flat(operations: Any) -> "list[Any]":
    """Replace each SeparateDatabaseAndState with the operations that it runs on the database."""
    flat = []
    for operation in operations:
        inner = getattr(operation, "database_operations", None)
        flat += [operation] if inner is None else _flat(inner)
    return flat


def _output(*arguments: str) -> str:
    text = io.StringIO()
    call_command(*arguments, "--no-color", stdout=text)
    return text.getvalue()


_NOOP = migrations.RunPython.noop
_WIDENING = (
    ("SmallAutoField", "AutoField", "BigAutoField"),
    ("PositiveSmallIntegerField", "SmallIntegerField", "IntegerField", "BigIntegerField"),
    ("PositiveSmallIntegerField", "PositiveIntegerField", "PositiveBigIntegerField"),
    ("PositiveIntegerField", "IntegerField", "BigIntegerField"),
    ("SlugField", "CharField", "TextField"),
    ("OneToOneField", "ForeignKey", "OneToOneField"),
)
