"""`helix user` and `helix token`."""

import sys
from datetime import timedelta

import click

from helixsite.cli.start import ready


@click.group()
def user() -> None:
    """Manage users."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let the user see everything and register folders.")
def add(name: str, admin: bool) -> None:
    """Add a user.

    In a terminal, this asks for the password. Otherwise it prints a one-time link that sets it.
    """
    with ready(may_create=True):
        from runs.data import storage
        from runs.services.accounts import accounts

        password = None
        if sys.stdin and sys.stdin.isatty():
            password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        added = accounts.add_user(username=name, password=password, admin=admin)
        if password is None:
            click.echo(f"Added {name}. This one-time link sets the password:", err=True)
            click.echo(storage.address() + accounts.password_link(added))
        else:
            click.echo(f"Added {name}.")


@user.command()
@click.argument("name")
def link(name: str) -> None:
    """Print a one-time link that sets a user's password, and lift any lock-out."""
    with ready():
        from axes.utils import reset

        from runs.data import storage
        from runs.services.accounts import accounts

        click.echo(storage.address() + accounts.password_link(accounts.find_user(name)))
        reset(username=name)


@click.group()
def token() -> None:
    """Manage API tokens."""


@token.command()
@click.argument("name", metavar="USER")
@click.option(
    "--scope",
    type=click.Choice(["full", "start", "read"]),
    default="full",
    show_default=True,
    help="A full token can do all that its user can. A start token can start and stop runs, but "
    "cannot decide cards. A read token can only read.",
)
@click.option("--days", type=click.IntRange(1, 36500), help="Days until the token expires.")
@click.option("--label", default="", help="A note on what the token is for.")
def create(name: str, scope: str, days: int | None, label: str) -> None:
    """Print a new API token for a user. It cannot be shown again."""
    with ready():
        from django.utils import timezone

        from runs.models import HELIX
        from runs.services.access import Actor
        from runs.services.accounts import accounts, tokens

        actor = Actor(accounts.find_user(name))
        ends = timezone.now() + timedelta(days=days) if days else None
        _, secret = tokens.create(actor=actor, label=label, scope=scope, expires_at=ends, by=HELIX)
        click.echo(secret)
