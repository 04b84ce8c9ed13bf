"""A workspace's triggers: setting them up, and firing them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cronsim import CronSimError
from django.db import IntegrityError
from django.utils import timezone

from runs import locks
from runs.audit import ledger
from runs.data import storage
from runs.engine import triggers
from runs.engine.context.tool_context import context_for
from runs.engine.drafts.agent_choice import choose_agent
from runs.errors import Conflict, Invalid, NotFound
from runs.models import Role, Run, Trigger, Workspace
from runs.models.setting import settings_of
from runs.planners.runbook import inputs, reader
from runs.services.access import Actor, find, require_admin, visible
from runs.services.policy import simulation
from runs.services.policy.simulation import Simulation
from runs.services.versions import Version, require_free, require_unchanged
from runs.services.workspaces import trigger_senders
from tools.core.text import storable, suggest

# The keys are attribute names, so a runbook is given as `runbook_id`.
SETTINGS = {setting.column.attname: setting for setting in settings_of(Trigger).values()}


class Saved(NamedTuple):
    trigger: Trigger
    secret: str  # if Helix has just made it. It is never shown again


def save(
    *, actor: Actor, workspace_id: str, new: bool = False, secret: str | None = "", **settings: Any
) -> Saved:
    """Add a trigger or, unless `new` is set, replace the workspace's trigger of this name.

    See SETTINGS for the keys. A replacement that does not name `enabled`, `inputs` or
    `secret` keeps them.
    """
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    trigger = Trigger(workspace=workspace, **settings)
    namesakes = Trigger.objects.filter(name=storable(trigger.name))
    if new:
        require_free(namesakes)
    elif old := namesakes.filter(workspace=workspace).first():
        trigger.enabled = settings.get("enabled", old.enabled)
        trigger.sealed_secret = old.sealed_secret
        if trigger.runbook_id == old.runbook_id:
            trigger.inputs = settings.get("inputs", old.inputs)
    _check(actor, trigger, given=settings)
    made = trigger_senders.set_secret(trigger, secret)
    try:
        with locks.workspace(workspace.pk):
            if new:
                require_free(namesakes)
            if old := namesakes.filter(workspace=workspace).first():
                trigger.pk, trigger._state.adding = old.pk, False
            _store(actor, trigger)
    except IntegrityError:
        raise Conflict("Another workspace has a trigger of this name.") from None
    return Saved(trigger, made)


def update(
    *,
    actor: Actor,
    name: str,
    expected: Version | None = None,
    secret: str | None = "",
    **changes: Any,
) -> Saved:
    """Change some settings of a trigger, and leave the others as they are."""
    trigger = named(actor, name, Role.OWNER)
    # The checks are made outside the lock, so the trigger must not change while they run.
    expected = expected or Version.of(trigger, [*SETTINGS, "sealed_secret"])
    if changes.get("runbook_id", trigger.runbook_id) != trigger.runbook_id:
        trigger.inputs = {}
    for setting, value in changes.items():
        setattr(trigger, setting, value)
    made = ""
    if changes == {"enabled": False} and secret == "":  # even a broken one can be switched off
        trigger.next_at = None
    else:
        _check(actor, trigger, given=changes)
        made = trigger_senders.set_secret(trigger, secret)
    trigger.refusals, trigger.last_refusal = 0, ""
    with locks.workspace(trigger.workspace_id):
        require_unchanged(expected)
        _store(actor, trigger)
    return Saved(trigger, made)


def remove(*, actor: Actor, name: str) -> Trigger:
    trigger = named(actor, name, Role.OWNER)
    with locks.workspace(trigger.workspace_id):
        Trigger.objects.filter(pk=trigger.pk).delete()
        ledger.record(actor.name, "trigger.removed", trigger.workspace_id, name=trigger.name)
    return trigger


def emit(
    *, actor: Actor, name: str, payload: Any, idempotency_key: str = "", cause_id: str = ""
) -> Run:
    """Fire a trigger.

    `cause_id` is the run that led to this event. It lets Helix end a loop that passes through
    another system.
    """
    trigger = named(actor.as_starter, name, Role.OPERATOR)
    cause = find(actor, Run, cause_id) if cause_id else None
    return triggers.fire(trigger, payload, by=actor.name, key=idempotency_key, cause=cause)


def simulate(*, actor: Actor, name: str, payload: Any) -> Simulation:
    return simulation.of_trigger(trigger=named(actor, name), payload=payload)


def named(actor: Actor, name: str, role: Role = Role.VIEWER) -> Trigger:
    if not (found := visible(actor, Trigger).filter(name=storable(name)).first()):
        raise NotFound(f"There is no trigger {name[:100]!r}.")
    return find(actor, Trigger, found.pk, role)


def _store(actor: Actor, trigger: Trigger) -> None:
    before = Trigger.objects.filter(pk=trigger.pk).values("sender", "sealed_secret").first()
    trigger.save()
    if before and before["sender"] != trigger.sender:
        trigger.deliveries.all().delete()  # the new sender's rules do not fit their payloads
    about = {name: value for name in SETTINGS if (value := getattr(trigger, name))}
    if before and before["sealed_secret"] != trigger.sealed_secret:
        about["secret_changed"] = True
    about["enabled"] = trigger.enabled
    ledger.record(actor.name, "trigger.saved", trigger.workspace_id, **about)


def _check(actor: Actor, trigger: Trigger, given: Mapping[str, Any]) -> None:
    for name, setting in SETTINGS.items():
        setattr(trigger, name, setting.clean(getattr(trigger, name)))
    _check_target(actor, trigger)
    trigger_senders.check(trigger, given)
    _check_agent(trigger, given)
    if given.get("inputs"):
        _check_inputs(trigger)
    _schedule(trigger)


def _check_agent(trigger: Trigger, given: Mapping[str, Any]) -> None:
    if trigger.agent and not trigger.goal:
        raise Invalid("agent", "Only a goal takes an agent. A runbook names those of its steps.")
    draft = trigger.draft or given.get("draft")
    choice = choose_agent(trigger.workspace, trigger.agent, draft=draft, autonomy=trigger.autonomy)
    trigger.draft = choice.in_draft


def _check_inputs(trigger: Trigger) -> None:
    if not trigger.runbook:
        raise Invalid("inputs", "Only a runbook takes inputs. Leave them empty.")
    inputs.check_some(reader.read(trigger.runbook.text), trigger.inputs)
    redactor = context_for(trigger.workspace).redactor
    trigger.inputs = {name: redactor.redact(value) for name, value in trigger.inputs.items()}


def _check_target(actor: Actor, trigger: Trigger) -> None:
    trigger.runbook_id = trigger.runbook_id or None
    if sum(map(bool, (trigger.service, trigger.runbook_id, trigger.goal))) != 1:
        raise Invalid("service", "Give exactly one of `service`, `runbook` and `goal`.")
    if (
        trigger.runbook_id
        and not trigger.workspace.runbooks.filter(pk=storable(trigger.runbook_id)).exists()
    ):
        raise Invalid("runbook", "Choose a runbook from this workspace's library, by its id.")
    if trigger.mode and not trigger.service:
        raise Invalid("mode", "Only a service has a mode. Leave it empty.")
    if trigger.service:
        require_admin(actor, "give a workspace a service")
        services = storage.plugins().services
        if trigger.service not in services:
            raise Invalid(
                "service", f"No plug-in has this service. {suggest(trigger.service, services)}"
            )
        if trigger.name not in (observed := services[trigger.service].observers):
            raise Invalid(
                "name",
                "The service does not observe a trigger of this name. "
                f"{suggest(trigger.name, observed)}",
            )


def _schedule(trigger: Trigger) -> None:
    try:
        if len(trigger.cron.split()) > 5:
            raise ValueError("Seconds cannot be given")
        next_at = triggers.next_time(trigger, timezone.now())
    except (CronSimError, ValueError) as error:
        raise Invalid("cron", f"{error}. Use five fields, as in 30 6 * * 1-5.") from None
    trigger.next_at = next_at if trigger.enabled else None
    if trigger.cron and trigger.enabled:
        if not trigger.sender and (trigger.when or trigger.key):
            raise Invalid("cron", "A schedule has no payload for `when` or `key`. Leave them out.")
        triggers.draft(trigger, {})  # a scheduled run has no payload, so check that none is needed
