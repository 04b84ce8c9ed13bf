"""What small models put in their text that belongs elsewhere: reasoning, and tool calls."""

import json
import re
from collections.abc import Collection
from typing import Any

from tools.core.text import is_too_deep

_WRAPPED = re.compile(
    r"```(?:json|tool_call|tool_code)?(.*?)```|<(tool_call|function_call|tool_use)>(.*?)</\2>"
    r"|(?:\[TOOL_CALLS\]|<\|python_tag\|>)?(.*)",
    re.DOTALL,
)


def split_reasoning(text: str) -> tuple[str, str]:
    """Return the reasoning and the rest. With some chat templates only the closing tag shows."""
    reasoning, closed, rest = text.rpartition("</think>")
    if closed:
        return reasoning.strip().removeprefix("<think>").strip(), rest.strip()
    if text.lstrip().startswith("<think>"):
        return text.strip().removeprefix("<think>").strip(), ""
    return "", text


def whole_call(text: str, offered: Collection[str]) -> tuple[str, Any] | None:
    """Return a call's name and arguments, if the text is one call and nothing else.

    A call with other text around it may be only an example, so it is not run.
    """
    wrapped = _WRAPPED.fullmatch(text.strip())
    assert wrapped
    try:
        found = json.loads((wrapped[1] or wrapped[3] or wrapped[4] or "").strip(), strict=False)
    except (ValueError, RecursionError):
        return None
    if is_too_deep(found):
        return None
    if isinstance(found, list) and len(found) == 1:
        (found,) = found
    if isinstance(found, dict) and isinstance(found.get("function"), dict):
        found = found["function"]
    if not isinstance(found, dict) or not isinstance(found.get("name"), str):
        return None
    arguments = [found[key] for key in ("arguments", "parameters", "input", "args") if key in found]
    if found["name"] in offered and (arguments or len(found) == 1):
        return found["name"], arguments[0] if arguments else {}
    return None
