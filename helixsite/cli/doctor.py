"""`helix doctor`."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import click

from helixsite.cli.start import set_up_django

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    state: Literal["ok", "note", "FAIL"]
    finding: str
    remedy: str = ""


@click.command()
def doctor() -> None:
    """Check the database, workers, sandbox, gateway, model and hosted agents.

    Exits with 1 if any check fails.
    """
    set_up_django()
    found = [*_settings(), *_database(), *_redis(), _sandbox(), *_gateway(), *_keepers()]
    found += [_model(), *_hosted_agents(), *_plugins()]
    for each in found:
        state = click.style(f"{each.state:<4}", fg=_COLOURS[each.state])
        click.echo(f"{state}  {each.subject:<8}  {each.finding}")
        if each.remedy:
            click.echo(f"{'':16}{each.remedy}")
    sys.exit(1 if any(each.state == "FAIL" for each in found) else 0)


def _settings() -> Iterator[Diagnosis]:
    from helixsite import environment

    for warning in environment.misspelt():
        yield Diagnosis("settings", "note", warning)


def _database() -> Iterator[Diagnosis]:
    from django.db import DatabaseError, connection

    from helixsite.data import schema
    from runs.services.system import health

    try:
        behind = schema.is_behind()
    except click.ClickException as error:
        yield Diagnosis("database", "FAIL", error.message)
        behind = None
    except DatabaseError as error:
        remedy = "Check HELIX_HOME and HELIX_DATABASE_URL, and that the database is running."
        yield Diagnosis("database", "FAIL", str(error).strip(), remedy)
        behind = None
    if behind:
        yield Diagnosis("database", "FAIL", "It is not up to date.", "`helix serve` migrates it.")
    elif behind is not None:
        name = connection.settings_dict["NAME"]
        yield Diagnosis("database", "ok", f"{connection.display_name}, {name}")
    if workers := health.check().workers:
        yield Diagnosis("workers", "ok", f"{workers} alive")
    else:
        yield Diagnosis(
            "workers", "FAIL", "None is alive.", "Start `helix serve` or `helix worker`."
        )


def _redis() -> Iterator[Diagnosis]:
    from django.conf import settings

    if not settings.HELIX_REDIS_URL:
        return
    import redis

    try:
        with redis.from_url(settings.HELIX_REDIS_URL, socket_timeout=5) as client:
            client.ping()
        yield Diagnosis("redis", "ok", "It answers.")
    except (redis.RedisError, ValueError) as error:
        yield Diagnosis(
            "redis", "FAIL", str(error), "Check HELIX_REDIS_URL. Runs go on, but slowly."
        )


def _sandbox() -> Diagnosis:
    from runs.engine.context.tool_context import sandbox

    found = sandbox()
    if not found.works:
        finding = f"{found.problem} Commands run unconfined, and each one asks."
        return Diagnosis("sandbox", "FAIL", finding, found.remedy)
    if found.overlay:
        return Diagnosis("sandbox", "ok", "bubblewrap, rehearsing on an overlay")
    remedy = "With bubblewrap 0.10 or newer, rehearsals in large workspaces are much quicker."
    return Diagnosis("sandbox", "note", "bubblewrap, rehearsing on a copy", remedy)


def _gateway() -> Iterator[Diagnosis]:
    from runs.engine.context.tool_context import sandbox
    from tools.launch import gateway_trial

    if problem := gateway_trial.why_it_fails(sandbox()):
        effect = "Drafts and listed workspaces get no network, and no background process can start."
        yield Diagnosis("gateway", "FAIL", f"{problem} {effect}", gateway_trial.remedy(sandbox()))
    else:
        yield Diagnosis("gateway", "ok", "A sandbox reaches a listed host, and no other.")
    if problem := gateway_trial.why_the_proxy_is_unusable():
        remedy = "Set http_proxy and https_proxy to an http:// proxy, or unset them."
        yield Diagnosis("gateway", "FAIL", problem, remedy)


def _keepers() -> Iterator[Diagnosis]:
    """The worker of another machine has its keeper there."""
    from django.db import DatabaseError
    from django.utils import timezone

    from runs.keeper import client, protocol
    from runs.models import Lease

    try:
        alive = set(Lease.objects.filter(expires_at__gt=timezone.now()).values_list("cluster"))
    except DatabaseError:
        return  # the database's own line says why
    here = [name for (name,) in alive if protocol.socket_of(name).exists()]
    if here and all(client.Client(name, draft="").answers() for name in here):
        yield Diagnosis(
            "keeper", "ok", "It answers, and can own background processes and MCP sessions."
        )
    elif here:
        finding = "It does not answer, so no background process can start."
        yield Diagnosis("keeper", "FAIL", finding, "Restart `helix serve` or `helix worker`.")
    elif alive:
        finding = "No worker runs on this machine, so background processes were not checked."
        yield Diagnosis("keeper", "note", finding, "Run `helix doctor` where a worker runs.")


def _hosted_agents() -> Iterator[Diagnosis]:
    from django.db import DatabaseError

    from runs.services.workspaces import hosted_agents

    try:
        agents = hosted_agents.everywhere()
    except DatabaseError:
        return  # the database's own line says why
    for agent in agents:
        who = f"{agent.name} of {agent.workspace.name}"
        if problems := hosted_agents.problems_of(agent):
            yield Diagnosis("agent", "FAIL", f"{who} cannot start.", " ".join(problems))
        else:
            yield Diagnosis("agent", "ok", f"{who} has its program and a model that fits.")


def _plugins() -> Iterator[Diagnosis]:
    from runs.data import storage

    for problem in storage.plugins().problems:
        yield Diagnosis("plug-in", "FAIL", problem, "Mend or remove it, and restart Helix.")


def _model() -> Diagnosis:
    from runs.planners.model.settings import NO_MODEL, configured_model
    from runs.services.system import model_trial

    choice = configured_model()
    if choice is None:
        return Diagnosis("model", "note", NO_MODEL)
    trial = model_trial.try_out(choice)
    if trial.problem:
        remedy = "Check HELIX_MODEL, HELIX_MODEL_BASE_URL and the key."
        return Diagnosis("model", "FAIL", trial.problem, remedy)
    return Diagnosis("model", "ok", " ".join([trial.finding, *trial.warnings]))
