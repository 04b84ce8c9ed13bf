"""Which migrations the database has, and bringing it up to date."""

import fcntl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from click import ClickException
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

Key = tuple[str, str]  # an app, and the name of a migration


@contextmanager
def maintenance() -> Iterator[None]:
    """Hold the lock that is needed for migrating, backing up, restoring or pruning."""
    with (settings.HELIX_HOME / "maintenance.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def restore_marker() -> Path:
    """Return the file that exists while a restore is unfinished."""
    return Path(settings.HELIX_HOME, "restoring")


def require_no_restore() -> None:
    if restore_marker().exists():
        raise ClickException("A restore has not finished. Wait for it, or run it again.")


def applied() -> list[Key]:
    """Return the installed apps' applied migrations. Raises ClickException for an unknown one."""
    return _applied(MigrationLoader(connection))


def is_empty() -> bool:
    return not MigrationRecorder(connection).has_table()


def require_known(keys: Collection[Key], subject: str) -> None:
    _require_known(MigrationLoader(None), keys, subject)


def is_behind() -> bool:
    """Return whether migrations are missing. Raises ClickException if the database is newer."""
    loader = MigrationLoader(connection)
    return not set(loader.graph.nodes) <= set(_applied(loader))


def bring_up_to_date() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _applied(loader: MigrationLoader) -> list[Key]:
    found = sorted(key for key in loader.applied_migrations if key[0] in loader.migrated_apps)
    _require_known(loader, found, "The database")
    return found


def _require_known(loader: MigrationLoader, keys: Collection[Key], subject: str) -> None:
    squashed = {key for each in loader.disk_migrations.values() for key in each.replaces}
    if unknown := sorted(set(keys) - squashed - set(loader.disk_migrations)):
        app, name = unknown[-1]
        advice = (
            "Install that version" if app in loader.migrated_apps else f"Set up {app} as it was"
        )
        raise ClickException(
            f"{subject} is from a newer Helix: it has the migration {app}.{name}. {advice}, or "
            "restore a backup from before."
        )
