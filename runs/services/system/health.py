"""Whether Helix can do its work."""

from dataclasses import dataclass

from django.db import DatabaseError

from runs.cluster import leases
from runs.engine.context import tool_context
from runs.errors import DATABASE_TROUBLE
from tools.launch import gateway_trial
from tools.network.namespaces import why_no_private_networks
from tools.sandbox.base import Sandbox


@dataclass(frozen=True)
class Health:
    database: bool
    workers: int

    @property
    def ok(self) -> bool:
        return self.database and self.workers > 0


def check() -> Health:
    try:
        return Health(database=True, workers=leases.live().filter(draining=False).count())
    except (DatabaseError, *DATABASE_TROUBLE):
        return Health(database=False, workers=0)


def sandbox() -> Sandbox:
    """Return the sandbox that commands run in. Its `problem` says why they are unconfined."""
    return tool_context.sandbox()


@dataclass(frozen=True)
class GatewayProblem:
    cause: str
    remedy: str


def gateway_problem() -> GatewayProblem | None:
    """Return why the gateway cannot work on this machine, if it cannot."""
    if cause := why_no_private_networks(sandbox()):
        return GatewayProblem(cause, gateway_trial.remedy(sandbox()))
    return None
