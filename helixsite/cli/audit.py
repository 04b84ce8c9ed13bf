"""`helix audit`."""

import sys

import click

from helixsite.cli.start import ready


@click.group()
def audit() -> None:
    """Verify or export the audit trail."""


@audit.command()
def verify() -> None:
    """Exit 0 if the audit trail is whole; otherwise 1, naming the first break."""
    with ready():
        from runs.services.system import audit as trail

        try:
            click.echo(f"The audit trail is whole: {trail.verify():,} events.")
        except trail.Break as found:
            click.echo(f"The audit trail is broken. {found}")
            sys.exit(1)


@audit.command()
@click.option("--format", "file_format", type=click.Choice(["jsonl", "csv"]), default="jsonl")
@click.option("--run", "run_id", metavar="ID", help="Only this run's events.")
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
