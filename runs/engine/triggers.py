"""Firing a trigger: from the API, from a call, or on its schedule. Each firing is one new run."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from runs import storage
from runs.audit.chain import sha256
from runs.engine import budgets, lifecycle
from runs.engine.journal import Journal
from runs.engine.surroundings import context_for
from runs.errors import Conflict, Invalid, Refusal, TooSoon
from runs.models import HELIX, MODEL, RUNBOOK, SERVICE, Autonomy, Conversation, Mode, Run, Trigger
from runs.planners.runbook import reader
from runs.planners.service import as_data
from tools.text import shorten, storable, storable_json

logger = logging.getLogger(__name__)

DEEPEST = 3  # runs that each fired the next one's trigger
_LARGEST_PAYLOAD = 100_000


def fire(
    trigger: Trigger, payload: Any, *, by: str, key: str = "", cause: Run | None = None
) -> Run:
    """The same key gives the same run. Raises a Refusal, which is also counted on the trigger."""
    try:
        run, conversation = draft(trigger, payload)
        run.started_by, run.trigger_depth = by, cause.trigger_depth + 1 if cause else 0
        run.idempotency_key = key and sha256(json.dumps([trigger.pk, key]))
        with transaction.atomic():
            Trigger.objects.select_for_update().filter(pk=trigger.pk).exists()  # one at a time
            if earlier := lifecycle.already_begun(run):
                return earlier
            _require_calm(trigger, run)
            conversation.save()
            lifecycle.begin(run, conversation)
    except Refusal as refusal:
        logger.warning("The trigger %s started nothing: %s", trigger.name, refusal.message)
        said = {"refusals": F("refusals") + 1, "last_refusal": refusal.message}
        Trigger.objects.filter(pk=trigger.pk).update(**said)
        raise
    return run


def draft(trigger: Trigger, payload: Any) -> tuple[Run, Conversation]:
    """What a firing would save."""
    workspace, text = trigger.workspace, json.dumps(storable_json(payload), sort_keys=True)
    if len(text) > _LARGEST_PAYLOAD:
        raise Invalid(
            "payload", f"has {len(text):,} characters, and the limit is {_LARGEST_PAYLOAD:,}."
        )
    payload = _redacted(storable_json(payload), context_for(workspace).redactor.redact)
    fields = payload if isinstance(payload, dict) else {}
    run = Run(
        workspace=workspace, trigger=trigger.name, title=trigger.name, request_hash=sha256(text)
    )
    run.cooldown = sha256(json.dumps([trigger.pk, fields.get(trigger.cooldown_by)]))[:32]
    run.budget, level = budgets.for_a_run(workspace, {}), Autonomy(trigger.autonomy)
    if trigger.service:
        _for_a_service(run, trigger, payload)
        level = Autonomy.FULL if run.mode == Mode.GOVERNED_AUTO else Autonomy.ADVISORY
    elif trigger.runbook:
        run.planner, run.runbook = RUNBOOK, trigger.runbook.text
        given = {name: fields[name] for name in reader.read(run.runbook).inputs if name in fields}
        _, run.inputs = reader.check_with_inputs(run.runbook, given)
    else:
        run.planner, run.goal = MODEL, trigger.goal + f"\n\n{as_data(payload)}" * bool(payload)
    return run, Conversation(
        workspace=workspace, title=run.title, autonomy=level.within(workspace.max_autonomy)
    )


def emit(journal: Journal, name: str, payload: Any) -> None:
    """For a call of the journal's run. A refusal is noted there, and does not fail the call."""
    run = journal.run
    try:
        if not (trigger := run.workspace.triggers.filter(name=storable(str(name))).first()):
            raise Conflict("This workspace has no such trigger.")
        started = fire(trigger, payload, by=run.started_by, cause=run)
    except Refusal as refusal:
        journal.emit(
            "warning", text=storable(f"The trigger {name} was not fired. {refusal.message}")
        )
    else:
        journal.emit("emitted", trigger=trigger.name, run=started.pk)


def fire_those_due() -> None:
    """Times that were missed while Helix was down count as one."""
    now = timezone.now()
    for trigger in Trigger.objects.filter(next_at__lte=now).select_related("workspace", "runbook"):
        with transaction.atomic():
            unclaimed = Trigger.objects.filter(pk=trigger.pk, next_at=trigger.next_at)
            if unclaimed.update(next_at=next_time(trigger, now)):
                with suppress(Refusal):
                    fire(trigger, {}, by=HELIX)


def next_time(trigger: Trigger, after: datetime) -> datetime | None:
    times = (
        CronSim(trigger.cron, after.astimezone(ZoneInfo(trigger.time_zone)))
        if trigger.cron
        else iter(())
    )
    return next((moment.astimezone(UTC) for moment in times), None)


def _for_a_service(run: Run, trigger: Trigger, payload: Any) -> None:
    if not (service := storage.plugins().services.get(trigger.service)):
        raise Conflict(f"No plug-in has the service {trigger.service} any more.")
    run.planner, run.mode = SERVICE, trigger.mode or service.mark.mode
    run.inputs, run.tool_limit = (
        {"service": trigger.service, "payload": payload},
        list(service.mark.capabilities),
    )
    run.title = shorten(
        f"{trigger.name} {json.dumps(payload, ensure_ascii=False) if payload else ''}", 120
    )


def _require_calm(trigger: Trigger, run: Run) -> None:
    if run.trigger_depth > DEEPEST:
        raise Conflict(
            f"It would be the end of a chain of more than {DEEPEST} runs that trigger each other."
        )
    if trigger.cooldown_seconds:
        alike = Run.objects.filter(cooldown=run.cooldown).order_by("created_at")
        last = alike.values_list("created_at", flat=True).last()
        if (
            last
            and (left := trigger.cooldown_seconds - (timezone.now() - last).total_seconds()) > 0
        ):
            raise TooSoon(f"It is cooling down for another {left:.0f} s.", left)


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
