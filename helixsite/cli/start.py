"""Getting Django and the database ready for a subcommand."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from click import ClickException


def set_up_django() -> None:
    import django

    from helixsite.environment import BadSetting

    os.environ["DJANGO_SETTINGS_MODULE"] = "helixsite.settings"
    try:
        django.setup()
    except BadSetting as error:
        raise ClickException(str(error)) from None


def unapplied_migrations() -> int:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    from django.conf import settings
    from django.core.management import call_command

    with (settings.HELIX_HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several processes may start at once
        if unapplied_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def ready() -> Iterator[None]:
    """Within this the services can be called, and their refusals become one clear line."""
    set_up_django()
    from django.db import OperationalError

    from runs.errors import Refusal

    try:
        migrate()
        yield
    except Refusal as refusal:
        raise ClickException(refusal.message) from None
    except OperationalError as error:
        raise ClickException(f"The database does not answer: {error}") from None
