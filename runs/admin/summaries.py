"""An event's data as one line of text."""

import json
from collections.abc import Mapping
from typing import Any

from runs.models import Event

# Every list of events shows these in a place of their own.
_SHOWN_BESIDE = {"tool", "risk", "choice"}
# In a run's events, these have a link of their own or mean nothing to a reader.
_RUN_INTERNALS = {"call", "approval", "decision", "turn", "message", "digest", "preview", "first"}
_RUN_INTERNALS |= {"choices", "change_set", "output_sha256", "runbook", "kind", "verdict"}
_NOTHING: tuple[object, ...] = (None, "", [], {})


def summary(event: Event) -> str:
    """A false or zero value is always shown, because it may be a right that was taken away."""
    data = {key: value for key, value in event.data.items() if key not in _SHOWN_BESIDE}
    if event.run_id:
        data = {k: v for k, v in data.items() if k not in _RUN_INTERNALS and v not in _NOTHING}
    was = data.pop("was") if isinstance(data.get("was"), dict) else {}
    if was and isinstance(data.get("now"), dict):
        data |= data.pop("now")
    return "; ".join(f"{key}: {_described(key, value, was)}" for key, value in data.items())


def _described(key: str, value: Any, was: Mapping[str, Any]) -> str:
    before = was.get(key, value)
    if before == value:
        return _plain(value)
    if isinstance(before, list) and isinstance(value, list):
        differences = {
            "removed": [item for item in before if item not in value],
            "added": [item for item in value if item not in before],
        }
        if said := [f"{verb} {_plain(items)}" for verb, items in differences.items() if items]:
            return " and ".join(said)
    return f"{_plain(before)} → {_plain(value)}"


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value in _NOTHING:
        return "none"
    if isinstance(value, list):
        items = [_plain(item).strip() for item in value]
        return (
            "".join(item + (" " if item.endswith(".") else ", ") for item in items[:-1]) + items[-1]
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
