"""Making an event, and chaining it to the one before.

One HMAC covers an event and the current head of its chain. The first half of the HMAC is stored on
the event. The second half is the new head, and is stored only at the end of the chain. No event
therefore reveals an earlier head, so the last events cannot be cut off unnoticed.
"""

import hashlib
import hmac
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Protocol

from django.conf import settings
from django.utils import timezone

from runs.models import Event, statements
from tools.core.text import storable

SIGNED = ("run_id", "seq", "type", "at", "actor", "text", "workspace", "tool", "risk", "choice")
_LONGEST_INLINE = 4000
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class End(Protocol):
    """The row that says where a chain ends: a run, or the ledger."""

    seq: Any
    head: Any


def append(
    end: End,
    event_type: str,
    actor: str,
    data: dict[str, Any],
    *,
    run_id: str | None = None,
    workspace_id: str | None = None,
) -> Event:
    """Make a chain's next event. The caller locks `end`, and saves it with the event."""
    end.seq += 1
    event = statements.new(
        Event,
        run_id=run_id,
        seq=end.seq,
        type=event_type,
        at=timezone.now(),
        actor=actor,
        text=storable(_COMPACT.encode(by_hash(data))),
        workspace=workspace_id,
        tool=data.get("tool") or None,
        risk=data.get("risk") or None,
        choice=data.get("choice") or None,
    )
    event.mac, end.head = link(end.head, [getattr(event, name) for name in SIGNED])
    return event


def link(head: str, signed: Sequence[Any]) -> tuple[str, str]:
    """Return the mac of an event that has these values for SIGNED, and the head after it."""
    message = "\0".join([head, *map(_spelt, signed)]).encode(errors="backslashreplace")
    digest = hmac.digest(settings.HELIX_AUDIT_KEY.encode(), message, "sha256").hex()
    return digest[:32], digest[32:]


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def by_hash(value: Any) -> Any:
    """Replace each long text with its beginning and its hash. Other rows keep the whole text."""
    if isinstance(value, list | tuple):
        return [by_hash(item) for item in value]
    if isinstance(value, datetime):
        return _spelt(value)
    if not isinstance(value, dict):
        return value
    data = {}
    for key, item in value.items():
        if isinstance(item, str) and len(item) > _LONGEST_INLINE:
            data[key] = item[:200] + "…"
            data[f"{key}_sha256"] = sha256(item)
        else:
            data[key] = by_hash(item)
    return data


def _spelt(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return "\1" if value is None else str(value)
