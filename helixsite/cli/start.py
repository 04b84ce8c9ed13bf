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

    # With the default threshold, a fifth of the start-up time goes to garbage collection.
    gc.set_threshold(50_000)
    os.environ["DJANGO_SETTINGS_MODULE"] = "helixsite.settings"
    try:
        django.setup()
    except BadSetting as error:
        raise ClickException(str(error)) from None
    # What has been loaded is never freed, so spare the collector from scanning it again.
    gc.freeze()


def migrate() -> None:
    """Bring the database up to date. A database that has data is backed up first."""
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

                folder = settings.HELIX_HOME / "backups"
                folder.mkdir(exist_ok=True)
                file = folder / f"before-migration-{timezone.now():%Y%m%d-%H%M%S}.tar.gz"
                archive.write(file, with_files=False)  # no migration changes the files
                echo(f"Migrating the database. It is backed up in {file}.", err=True)
            schema.bring_up_to_date()


@contextmanager
def plainly() -> Iterator[None]:
    """Report a refusal or a failure as one line, instead of a traceback."""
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
    """Set up Django and migrate the database, so that services can be called in the block."""
    set_up_django()
    from helixsite import environment

    for warning in environment.misspelt():
        echo(f"Warning: {warning}", err=True)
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
