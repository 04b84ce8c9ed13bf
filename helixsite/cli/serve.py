"""`helix serve`, and `helix web` and `helix worker`, which each run one half of it."""

import os
import socket
import sys

import click

from helixsite import listening
from helixsite.cli.start import ready

_host = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_port = click.option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="The port to listen on. Use 0 for any free port.",
)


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

        from helixsite.supervisor import Child, supervise
        from runs.cluster.worker import run_worker
        from runs.services.workspaces import workspaces
        from runs.wakeups import wakeups
        from tools.registry import own_tools

        if workspace:
            with wakeups.withheld():
                workspaces.register(path=os.path.abspath(os.path.expanduser(workspace)))
        _announce(listener)
        connections.close_all()
    own_tools()  # imported once, before the forks

    def work() -> int:
        listener.close()
        return run_worker()

    children = [Child("web", lambda: _serve_web(listener, host)), Child("worker", work)]
    supervise(children, patience=settings.HELIX_DRAIN_SECONDS + 15)


@click.command()
@_host
@_port
def web(host: str, port: int) -> None:
    """Run only the web server."""
    listener = listening.listen(host, port)
    with ready(may_create=True):
        _announce(listener)
    _serve_web(listener, host)


@click.command()
def worker() -> None:
    """Run only the workers."""
    with ready(may_create=True):
        from runs.cluster.worker import run_worker

    sys.exit(run_worker())


def _serve_web(listener: socket.socket, host: str) -> None:
    from django.conf import settings

    settings.ALLOWED_HOSTS += [host, listening.host_name(listener)]
    _pool_connections()
    listening.serve_forever(listener)


def _pool_connections() -> None:
    """Pool PostgreSQL connections. Otherwise each request's thread would open a new one."""
    from django.db import connection

    connection.close()
    if connection.vendor == "postgresql":
        connection.settings_dict["CONN_HEALTH_CHECKS"] = True
        connection.settings_dict["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 20, "timeout": 5}


def _announce(listener: socket.socket) -> None:
    from django.conf import settings

    from runs.data import storage
    from runs.engine.context.tool_context import sandbox
    from runs.services.accounts import accounts

    host, port = listener.getsockname()[:2]
    storage.remember_address(f"http://{listening.host_name(listener)}:{port}")
    storage.note_own_port(port)
    address = storage.address()
    click.echo(f"Helix is starting at {address}/ with its data in {settings.HELIX_HOME}")
    if host in ("0.0.0.0", "::") and not settings.HELIX_URL:
        click.echo("To reach it from another machine, set HELIX_URL to the address used there.")
    if not (confinement := sandbox()).works:
        click.echo(f"Commands will run unconfined. {confinement.problem} {confinement.remedy}")
    if accounts.needs_setup():
        click.echo(f"Create the admin with this one-time link:\n  {address}{accounts.setup_link()}")
