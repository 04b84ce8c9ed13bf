"""Previews: a host name for each port that a draft's processes listen on, and who may open it."""

import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from runs.errors import Refusal
from runs.keeper.client import Client, NoKeeper
from runs.models import Draft, Process, ProcessStatus, Role
from runs.services.access import Actor, find
from tools.core.errors import ToolError
from tools.network.permits import is_loopback

NEEDS_A_DOMAIN = "To open previews from other machines, an admin has to set HELIX_PREVIEW_DOMAIN."
_NAME = re.compile(r"([1-9][0-9]{0,4})-([0-9a-v]{20})")


class Unavailable(Refusal):
    status = 502


@dataclass(frozen=True)
class Preview:
    """It belongs to the draft, so that its address stays when a server is started again."""

    draft_id: str
    port: int

    @classmethod
    def named(cls, name: str) -> "Preview | None":
        found = _NAME.fullmatch(name)
        return cls(found[2], int(found[1])) if found else None

    @classmethod
    def at(cls, host: str) -> "Preview | None":
        """Return the preview that a Host header names, if it names one."""
        name, _, rest = host.lower().partition(":")[0].partition(".")
        return cls.named(name) if rest == domain() else None

    @property
    def name(self) -> str:
        return f"{self.port}-{self.draft_id}"

    def origin(self, helix_host: str) -> str:
        """Previews are served on the port by which Helix was reached, as in `localhost:8000`."""
        helix = urlsplit(settings.HELIX_URL or f"http://{helix_host}")
        port = f":{helix.port}" if helix.port else ""
        return f"{helix.scheme}://{self.name}.{domain()}{port}"


def domain() -> str:
    return str(settings.HELIX_PREVIEW_DOMAIN or "localhost")


def have_addresses() -> bool:
    """A name under `localhost` leads to the browser's own machine, and so not to a remote Helix."""
    public = urlsplit(settings.HELIX_URL).hostname
    return bool(settings.HELIX_PREVIEW_DOMAIN) or not public or is_loopback(public)


def of_process(process: Process) -> list[Preview]:
    if process.status_now != ProcessStatus.RUNNING or not have_addresses():
        return []
    return [Preview(process.draft_id, port) for port in process.ports]


def admit(*, actor: Actor, preview: Preview, to_change: bool = False) -> Draft:
    """Any member may look. A request that is meant to change something needs an operator."""
    return find(actor, Draft, preview.draft_id, Role.OPERATOR if to_change else Role.VIEWER)


def server_of(preview: Preview) -> Process:
    """Return a running process of the preview's draft. They all have one keeper and loopback."""
    latest = list(Process.objects.filter(draft=preview.draft_id).order_by("-started_at")[:100])
    if running := [each for each in latest if each.status_now == ProcessStatus.RUNNING]:
        return running[0]
    raise Unavailable(latest[0].summary if latest else "This draft has no background process.")


def connect(process: Process, port: int) -> socket.socket:
    """Connect to a port beside the process. This blocks, and does not use the database."""
    is_elsewhere = process.machine != socket.gethostname()
    client = Client(process.keeper, process.draft_id, process.address if is_elsewhere else "")
    try:
        connection = client.reach(port)
    except NoKeeper as error:
        if is_elsewhere and not process.address:
            raise Unavailable(
                f"{process.name} runs on another machine, {process.machine}. An admin has to set "
                "HELIX_KEEPER_ADDRESS for the worker there, so that the web server can reach it."
            ) from None
        raise Unavailable(str(error)) from None
    except ToolError as error:
        raise Unavailable(str(error)) from None
    if connection is None:
        raise Unavailable(f"No process of this draft listens on port {port} now.")
    return connection
