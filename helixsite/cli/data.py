"""`helix backup`, `helix restore` and `helix prune`."""

from datetime import timedelta
from pathlib import Path

import click

from helixsite.cli.start import plainly, ready, require_an_installation, set_up_django


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write a backup to FILE.

    It holds the database, the stored file contents and Helix's keys. Helix may keep running
    meanwhile.
    """
    set_up_django()
    from helixsite.data import archive, schema
    from runs.audit import ledger

    with plainly(), schema.maintenance():
        require_an_installation()
        schema.require_no_restore()
        problems = [f"{path} cannot be read, and is left out." for path in archive.write(file)]
        if not schema.is_behind() and not ledger.fits_its_folder():
            problems.append(
                "The database lacks events. Is HELIX_DATABASE_URL the one that Helix uses?"
            )
    click.echo(f"Backed up to {file}. It holds Helix's keys, so keep it secret.")
    if problems:
        raise click.ClickException("\n".join(problems))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Restore a backup into a new installation.

    The installation may use SQLite or PostgreSQL, whichever of them the backup was made from.
    """
    set_up_django()
    from helixsite.data import restoring, schema

    with plainly(), schema.maintenance():
        click.echo("\n".join(["Restored.", *restoring.restore(file)]))


@click.command()
@click.option(
    "--older-than",
    "days",
    metavar="DAYS",
    type=click.IntRange(0, 36500),
    required=True,
    help="Prune the runs that ended more than this many days ago.",
)
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
def prune(days: int, dry_run: bool) -> None:
    """Remove the outputs and file contents of old runs.

    The changes of those runs can no longer be undone afterwards.
    """
    with ready():
        from django.utils import timezone

        from helixsite.data import schema
        from runs.services.system import retention
        from tools.core.text import count, size

        with schema.maintenance():
            gone = retention.prune(before=timezone.now() - timedelta(days=days), dry_run=dry_run)
    click.echo(
        f"{'Would remove' if dry_run else 'Removed'} the outputs of {count(gone.runs, 'run')}, "
        f"and {count(gone.files, 'stored file')} of {size(gone.size)}."
    )
