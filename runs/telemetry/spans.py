"""OpenTelemetry spans, following the GenAI conventions.

A run outlives processes, so no span is kept open. Each span is made from rows once its end has been
committed. Its ids are derived from the rows' ids, so spans from several processes join up.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction

from runs.models import Approval, Call, CallStatus, Run, RunStatus
from runs.telemetry.span import Span

_PROVIDERS = {"google": "gcp.gemini"}


def run_ended(run: Run) -> None:
    name = run.agent or run.planner
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "helix",
        "gen_ai.agent.name": name,
        "helix.run.status": run.status,
    }
    error = "" if run.status == RunStatus.COMPLETED else run.status
    parent = run.parent_id or ""
    _send(run, f"invoke_agent {name}", run.created_at, attributes, parent, run.pk, error=error)


def model_request(
    run: Run, began: datetime, *, model: str = "", tokens: tuple[int, int] = (0, 0), error: str = ""
) -> None:
    provider, _, name = model.partition(":")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": name,
        "gen_ai.usage.input_tokens": tokens[0],
        "gen_ai.usage.output_tokens": tokens[1],
    }
    _send(run, f"chat {name}".strip(), began, attributes, run.pk, error=error, is_client=True)


def call_ended(run: Run, call: Call) -> None:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.tool,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.pk,
        "helix.risk": call.risk,
        "helix.verdict": call.verdict,
        "helix.decided_by": call.decided_by,
    }
    error = "" if call.status == CallStatus.SUCCEEDED else call.status
    began = call.started_at or call.created_at
    _send(run, f"execute_tool {call.tool}", began, attributes, run.pk, call.pk, error=error)


def card_closed(run: Run, card: Approval, outcome: str) -> None:
    attributes = {"helix.card.id": card.pk, "helix.risk": card.risk, "helix.card.outcome": outcome}
    parent = card.call_id if card.kind == "call" and card.call_id else run.pk
    _send(run, f"wait_for_approval {card.kind}", card.created_at, attributes, parent)


def flush() -> None:
    if settings.HELIX_TRACING:
        from runs.telemetry import otlp

        otlp.flush()


def _send(
    run: Run,
    name: str,
    began: datetime,
    attributes: Mapping[str, Any],
    parent: str,
    own: str = "",
    **more: Any,
) -> None:
    if not settings.HELIX_TRACING:
        return
    from runs.telemetry import otlp  # imported late, as OpenTelemetry is optional

    shared = {
        "gen_ai.conversation.id": run.conversation_id,
        "helix.run.id": run.pk,
        "helix.workspace.id": run.workspace_id,
    }
    span = Span(name, run.root_id or run.pk, parent, own, began, {**shared, **attributes}, **more)
    # No partial here: Django's log of a failure needs the function's name.
    transaction.on_commit(lambda: otlp.export(span), robust=True)
