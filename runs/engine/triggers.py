"""Firing a trigger: from the API, from a call, or on its schedule. Each firing is one new run."""

import json
import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim
from django.db import connection
from django.db.models import F
from django.utils import timezone

from runs import locks
from runs.audit.chain import sha256
from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.engine.drafts.agent_choice import AgentChoice, choose_agent
from runs.engine.jobs import Job, Steps
from runs.engine.state import new_run
from runs.engine.state.journal import Journal
from runs.errors import Conflict, Invalid, Refusal, TooSoon
from runs.models import (
    HELIX,
    RUNBOOK,
    SERVICE,
    Autonomy,
    Conversation,
    Mode,
    Run,
    Trigger,
    Workspace,
)
from runs.planners.quoting import with_payload
from runs.planners.runbook import reader
from runs.senders import reading
from runs.shapes import events, expressions
from tools.context import Context
from tools.core.text import shorten, storable, storable_json
from tools.secrets.redaction import Redactor

logger = logging.getLogger(__name__)

DEEPEST = 3  # the longest chain of runs in which each fired the next one's trigger
_LARGEST_PAYLOAD = 100_000
_NO_SUCH_TRIGGER = "This workspace has no such trigger."


@dataclass(frozen=True)
class Firing:
    """A prepared firing. It holds either the run to save or the reason for refusing."""

    trigger: Trigger
    drafted: tuple[Run, Conversation] | Refusal


# Each trigger name that a call gave, with its firing, or None if there is no such trigger.
Firings = list[tuple[str, Firing | None]]


def fire(
    trigger: Trigger, payload: Any, *, by: str, key: str = "", cause: Run | None = None
) -> Run:
    """Start a run, or return the run that this `key` started before.

    Raises a Refusal, which is also counted on the trigger.
    """
    return start(prepare_one(trigger, payload, by=by, cause=cause), key)


def draft(
    trigger: Trigger,
    payload: Any,
    *,
    by: str = HELIX,
    cause: Run | None = None,
    context: Context | None = None,
) -> tuple[Run, Conversation]:
    """Build the run and conversation that a firing would save. Raises a Refusal.

    This searches the workspace for secret files, once for each `context`, and reads a runbook. Both
    can be slow, so never call it in a transaction or on a driver's thread.
    """
    workspace = trigger.workspace
    text = within_the_limit(payload)
    context = context or context_for(workspace)
    payload = redacted(storable_json(payload), context.redactor)
    fields = payload if isinstance(payload, dict) else {}
    run = new_run.make(
        workspace, cause=cause, started_by=by, trigger=trigger.name, title=trigger.name
    )
    run.request_hash = sha256(text)
    cooldown_key = expressions.at_path(trigger.cooldown_by, payload)
    run.cooldown = sha256(json.dumps([trigger.pk, cooldown_key], default=str))[:32]
    level = Autonomy(trigger.autonomy)
    if trigger.service:
        _for_a_service(run, trigger, payload)
        level = Autonomy.FULL if run.mode == Mode.GOVERNED_AUTO else Autonomy.ADVISORY
    elif trigger.runbook:
        run.planner, run.runbook = RUNBOOK, trigger.runbook.text
        offered = redacted(trigger.inputs, context.redactor) | fields
        given = {name: offered[name] for name in reader.read(run.runbook).inputs if name in offered}
        _, run.inputs = reader.check_with_inputs(run.runbook, given)
    else:
        choice = agent_of(trigger)
        run.planner, run.agent = choice.planner, trigger.agent
        run.goal = with_payload(trigger.goal, reading.for_a_model(trigger, payload))
    run.title = reading.title_of(trigger, payload) or run.title
    if not trigger.sender:  # a sender's deliveries are filtered before they get here
        _apply_filter_and_key(run, trigger, payload)
    level = level.within(workspace.max_autonomy)
    return run, Conversation(
        workspace=workspace,
        title=run.title,
        autonomy=level,
        agent=run.agent,
        in_draft=trigger.draft,
    )


def agent_of(trigger: Trigger) -> AgentChoice:
    """Raises Invalid if its agent is gone, or cannot work as the trigger says."""
    return choose_agent(
        trigger.workspace, trigger.agent, draft=trigger.draft, autonomy=trigger.autonomy
    )


def prepare(cause: Run, emitted: Sequence[tuple[str, Any]]) -> Steps[Firings]:
    """Prepare the firings of the triggers that a call has named, each with its payload.

    This ends the current transaction, so call it before recording the call's result. The result and
    the new runs are then committed together.
    """
    if not emitted:
        return []
    work = partial(_prepare_all, cause, emitted)
    firings: Firings = yield Job(work, repeatable=False, then_lock_workspace=True)
    return firings


def emit(journal: Journal, firings: Firings) -> None:
    """Start the prepared runs. A refusal becomes a warning, and does not fail the call."""
    for name, firing in firings:
        try:
            if firing is None:
                raise Conflict(_NO_SUCH_TRIGGER)
            started = start(firing)
        except Refusal as refusal:
            text = storable(f"The trigger {name} was not fired. {refusal.message}")
            journal.emit(events.Warned(text=text))
        else:
            journal.emit(events.TriggerFired(trigger=firing.trigger.name, run=started.pk))


def fire_those_due() -> None:
    """Fire the schedules that are due. One that was missed several times fires only once."""
    now = timezone.now()
    due = Trigger.objects.filter(next_at__lte=now).select_related("workspace", "runbook")
    for trigger in due:
        firing = prepare_one(trigger, {})
        with locks.workspace(trigger.workspace_id):
            unclaimed = Trigger.objects.filter(pk=trigger.pk, next_at=trigger.next_at)
            if unclaimed.update(next_at=next_time(trigger, now)):
                with suppress(Refusal):
                    start(firing)


def next_time(trigger: Trigger, after: datetime) -> datetime | None:
    if not trigger.cron:
        return None
    times = CronSim(trigger.cron, after.astimezone(ZoneInfo(trigger.time_zone)))
    return next((moment.astimezone(UTC) for moment in times), None)


def prepare_one(trigger: Trigger, payload: Any, **options: Any) -> Firing:
    """`options` are those of `draft`."""
    try:
        return Firing(trigger, draft(trigger, payload, **options))
    except Refusal as refusal:
        return Firing(trigger, refusal)


def _prepare_all(cause: Run, emitted: Sequence[tuple[str, Any]]) -> Firings:
    with closing(connection):
        workspace = Workspace.objects.get(pk=cause.workspace_id)
        options = {"by": cause.started_by, "cause": cause, "context": context_for(workspace)}
        firings: Firings = []
        for name, payload in emitted:
            trigger = workspace.triggers.filter(name=storable(str(name))).first()
            firings.append((name, prepare_one(trigger, payload, **options) if trigger else None))
        return firings


def start(firing: Firing, key: str = "") -> Run:
    """Save a prepared firing's run. Raises a Refusal, which is also counted on the trigger."""
    trigger = firing.trigger
    row = Trigger.objects.filter(pk=trigger.pk)
    try:
        if isinstance(firing.drafted, Refusal):
            raise firing.drafted
        run, conversation = firing.drafted
        if key and not run.idempotency_key:
            run.idempotency_key = sha256(json.dumps([trigger.pk, key]))
        with locks.workspace(trigger.workspace_id):
            if earlier := new_run.already_begun(run):
                return earlier
            is_enabled = row.values_list("enabled", flat=True).first()
            if is_enabled is None:
                raise Conflict(_NO_SUCH_TRIGGER)
            if not is_enabled:
                raise Conflict("The trigger is switched off.")
            _require_within_limits(trigger, run)
            conversation.save()
            new_run.begin(run, conversation)
    except Refusal as refusal:
        logger.warning("The trigger %s started nothing: %s", trigger.name, refusal.message)
        row.update(refusals=F("refusals") + 1, last_refusal=refusal.message)
        raise
    return run


def _apply_filter_and_key(run: Run, trigger: Trigger, payload: Any) -> None:
    if why := reading.why_filtered(trigger, payload):
        raise Conflict(why)
    if key := reading.key_of(
        trigger, payload
    ):  # payloads with the same key count as the same request
        run.idempotency_key = run.request_hash = sha256(json.dumps([trigger.pk, "key", key]))


def _for_a_service(run: Run, trigger: Trigger, payload: Any) -> None:
    if not (service := storage.plugins().services.get(trigger.service)):
        raise Conflict(f"No plug-in has the service {trigger.service} any more.")
    run.planner, run.mode = SERVICE, trigger.mode or service.mark.mode
    run.inputs = {"service": trigger.service, "payload": payload}
    run.tool_limit = list(service.mark.capabilities)
    run.title = shorten(
        f"{trigger.name} {json.dumps(payload, ensure_ascii=False) if payload else ''}", 120
    )


def _require_within_limits(trigger: Trigger, run: Run) -> None:
    if run.trigger_depth > DEEPEST:
        raise Conflict(
            f"It would be the end of a chain of more than {DEEPEST} runs that trigger each other."
        )
    if trigger.cooldown_seconds:
        alike = Run.objects.filter(cooldown=run.cooldown).order_by("created_at")
        last = alike.values_list("created_at", flat=True).last()
        left = trigger.cooldown_seconds - (timezone.now() - last).total_seconds() if last else 0
        if left > 0:
            raise TooSoon(f"It is cooling down for another {left:.0f} s.", left)


def within_the_limit(payload: Any) -> str:
    """Return the payload as JSON. Raises Invalid if it is too large for a run."""
    text = json.dumps(storable_json(payload), sort_keys=True)
    if len(text) > _LARGEST_PAYLOAD:
        raise Invalid(
            "payload",
            f"The payload has {len(text):,} characters, and the limit is {_LARGEST_PAYLOAD:,}. "
            "Send less.",
        )
    return text


def redacted(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {key: redacted(item, redactor) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, redactor) for item in value]
    return redactor.redact(value) if isinstance(value, str) else value
