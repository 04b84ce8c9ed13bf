"""`helix audit`."""

import sys

import click

from helixsite.cli.start import ready


@click.group("audit")
def group() -> None:
    """Verify or export the audit trail."""


@group.command()
def verify() -> None:
    """Check that the audit trail has not been altered.

    Exits with 0 if it is whole. Otherwise it names the first break, and exits with 1.
    """
    with ready():
        from runs.services.system import audit

        try:
            click.echo(f"The audit trail is whole: {audit.verify():,} events.")
        except audit.Break as found:
            click.echo(f"The audit trail is broken. {found}")
            sys.exit(1)


@group.command()
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["jsonl", "csv"]),
    default="jsonl",
    show_default=True,
    help="JSON Lines, or CSV for a spreadsheet.",
)
@click.option("--run", "run_id", metavar="ID", help="Print only the events of this run.")
def export(file_format: str, run_id: str | None) -> None:
    """Print every event, oldest first."""
    with ready():
        from runs.audit.export import chunks
        from runs.models import Event

        events = Event.objects.filter(run=run_id) if run_id else Event.objects.all()
        if run_id and not events.exists():
            raise click.ClickException(f"There is no run {run_id!r}.")
        for chunk in chunks(events, file_format):
            sys.stdout.buffer.write(chunk.encode())
