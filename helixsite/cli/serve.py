"""`helix serve`, and its two halves."""

import os
import socket
import sys

import click

from helixsite import listening
from helixsite.cli.start import ready, set_up_django
from helixsite.supervisor import Child, supervise

_host = click.option("--host", default="127.0.0.1", show_default=True, help="To listen on.")
_port = click.option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="0 takes any that is free.",
)
_supervised = click.option("--supervised", is_flag=True, hidden=True)


@click.command()
@_host
@_port
@click.option("--workspace", metavar="DIR", help="Register this folder as a workspace.")
def serve(host: str, port: int, workspace: str | None) -> None:
    """Run the web server and the workers."""
    listener = listening.listen(host, port)
    with ready(may_create=True):
        from django.conf import settings
        from django.db import connections

        from runs.services import workspaces

        if workspace:
            workspaces.register(path=os.path.abspath(os.path.expanduser(workspace)))
        _announce(listener)
        connections.close_all()
    descriptor = listener.fileno()
    web_arguments = ["web", "--host", host, "--socket", str(descriptor)]
    children = [Child("web", web_arguments, [descriptor]), Child("worker", ["worker"])]
    supervise(children, patience=settings.HELIX_DRAIN_SECONDS + 15)


@click.command()
@_host
@_port
@click.option("--socket", "descriptor", type=int, hidden=True)
@_supervised
def web(host: str, port: int, descriptor: int | None, supervised: bool) -> None:
    """Run only the web server."""
    listener = socket.socket(fileno=descriptor) if descriptor else listening.listen(host, port)
    _prepare(supervised)
    from django.conf import settings

    settings.ALLOWED_HOSTS += [host, listening.host_name(listener)]
    if not supervised:
        _announce(listener)
    _pool_connections()
    listening.serve_forever(listener)


@click.command()
@_supervised
def worker(supervised: bool) -> None:
    """Run only the workers."""
    _prepare(supervised)
    from runs.cluster.keeper import keep

    sys.exit(keep())


def _prepare(supervised: bool) -> None:
    if not supervised:
        with ready(may_create=True):
            return
    from runs.cluster import lifeline

    lifeline.hold(os.dup(0))
    set_up_django()


def _pool_connections() -> None:
    """Each request has a thread of its own, and a new PostgreSQL connection takes milliseconds."""
    from django.db import connection

    connection.close()
    if connection.vendor == "postgresql":
        connection.settings_dict["CONN_HEALTH_CHECKS"] = True
        connection.settings_dict["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 20, "timeout": 5}


def _announce(listener: socket.socket) -> None:
    from django.conf import settings

    from runs import storage
    from runs.engine.surroundings import sandbox
    from runs.services import accounts

    host, port = listener.getsockname()[:2]
    storage.remember_address(f"http://{listening.host_name(listener)}:{port}")
    address = storage.address()
    click.echo(f"Helix is starting at {address}/ with its data in {settings.HELIX_HOME}")
    if host in ("0.0.0.0", "::") and not settings.HELIX_URL:
        click.echo("To reach it from another machine, set HELIX_URL to the address used there.")
    if not (confinement := sandbox()).works:
        click.echo(f"Commands will run unconfined. {confinement.problem} {confinement.remedy}")
    if accounts.needs_setup():
        click.echo(f"Create the admin with this one-time link:\n  {address}{accounts.setup_link()}")
