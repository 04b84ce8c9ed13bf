"""What a trigger's `when`, `key` and `title` make of a payload."""

import json
from typing import Any

from runs.errors import Invalid
from runs.models import Trigger
from runs.senders.base import Dialect
from runs.senders.registry import DIALECTS
from runs.shapes.expressions import Unevaluable, evaluate, is_true
from tools.core.text import shorten, storable


def title_of(trigger: Trigger, payload: Any) -> str:
    """Return "" if neither the trigger's expression nor the sender's gives a title."""
    for expression in filter(None, (trigger.title, _dialect(trigger).default_title)):
        try:
            value = evaluate(expression, payload)
        except Unevaluable:
            continue
        if is_true(value):
            return storable(shorten(value if isinstance(value, str) else _as_json(value), 120))
    return ""


def why_filtered(trigger: Trigger, payload: Any) -> str:
    """Return "" if the payload passes the filter."""
    try:
        value = evaluate(trigger.when, payload) if trigger.when else True
    except Unevaluable as error:
        return storable(f"The filter cannot be evaluated for this payload. {error}")
    return "" if is_true(value) else f"The filter gave {_as_json(value)} for this payload."


def key_of(trigger: Trigger, payload: Any) -> str:
    """Return the key as JSON, or "" if there is none. Raises Invalid if it has an error."""
    if not (expression := trigger.key or _dialect(trigger).default_key):
        return ""
    try:
        value = evaluate(expression, payload)
    except Unevaluable as error:
        raise Invalid("key", f"The key cannot be evaluated for this payload. {error}") from None
    # Payloads that lack the key's fields have nothing in common, so they are no repeats.
    parts = value.values() if isinstance(value, dict) else value
    found = any(map(is_true, parts)) if isinstance(value, dict | list) else is_true(value)
    return _as_json(value) if found else ""


def for_a_model(trigger: Trigger, payload: Any) -> Any:
    return _dialect(trigger).for_a_model(payload)


def _dialect(trigger: Trigger) -> Dialect:
    return DIALECTS.get(trigger.sender, Dialect())


def _as_json(value: Any) -> str:
    return storable(json.dumps(value, sort_keys=True, ensure_ascii=False, default=lambda _: None))
