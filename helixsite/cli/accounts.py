"""`helix user` and `helix token`."""

import sys

import click

from helixsite.cli.start import ready


@click.group()
def user() -> None:
    """Manage users."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="May see everything, and register folders.")
def add(name: str, admin: bool) -> None:
    """Add a user. Without a terminal, print a one-time link to set the password."""
    with ready():
        from runs import storage
        from runs.services import accounts

        password = None
        if sys.stdin and sys.stdin.isatty():
            password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        added = accounts.add_user(username=name, password=password, admin=admin)
        if password is None:
            click.echo(f"Added {name}. This one-time link sets the password:", err=True)
            click.echo(storage.address() + accounts.password_link(added))
        else:
            click.echo(f"Added {name}.")


@click.group()
def token() -> None:
    """Manage API tokens."""


@token.command()
@click.argument("name")
def create(name: str) -> None:
    """Print a new API token for a user. It cannot be shown again."""
    with ready():
        from runs.services import accounts

        click.echo(accounts.create_token(user=accounts.find_user(name)))
