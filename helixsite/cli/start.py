"""Getting Django and the database ready for a subcommand."""

import errno
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from click import ClickException, echo


def set_up_django() -> None:
    import django

    from helixsite.environment import BadSetting

    gc.set_threshold(50_000)  # by default, a fifth of the start goes to collecting nothing
    os.environ["DJANGO_SETTINGS_MODULE"] = "helixsite.settings"
    try:
        django.setup()
    except BadSetting as error:
        raise ClickException(str(error)) from None
    gc.freeze()  # it is here to stay, and would be gone through again, even at the exit


def migrate() -> None:
    """A database that has data is backed up first."""
    from django.conf import settings
    from django.utils import timezone

    from helixsite.data import schema

    schema.require_no_restore()
    if not schema.is_behind():
        return
    with schema.maintenance():
        if schema.is_behind():
            if any(app == "runs" for app, _ in schema.applied()):
                from helixsite.data import archive

                (folder := settings.HELIX_HOME / "backups").mkdir(exist_ok=True)
                file = folder / f"before-migration-{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
                archive.write(file, with_files=False)  # no migration touches those
                echo(f"Migrating the database. It is backed up in {file}.", err=True)
            schema.bring_up_to_date()


@contextmanager
def plainly() -> Iterator[None]:
    """Refusals and failures become one clear line."""
    from runs.errors import DATABASE_TROUBLE, Refusal
    from tools.core.text import failure

    try:
        yield
    except Refusal as refusal:
        raise ClickException(refusal.message) from None
    except DATABASE_TROUBLE as error:
        raise ClickException(f"The database does not answer: {error}") from None
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise
        raise ClickException(failure(error)) from None


@contextmanager
def ready(*, may_create: bool = False) -> Iterator[None]:
    """Within this the services can be called."""
    set_up_django()
    from helixsite import environment

    for slip in environment.misspelt():
        echo(f"Warning: {slip}", err=True)
    with plainly():
        if not may_create:
            require_an_installation()
        migrate()
        yield


def require_an_installation() -> None:
    from django.conf import settings

    from helixsite.data import schema

    if schema.is_empty():
        raise ClickException(
            f"No Helix has been started with its data in {settings.HELIX_HOME}. Check HELIX_HOME."
        )
