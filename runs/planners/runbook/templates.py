"""`${{ inputs.NAME }}` and `${{ tasks.ID.output }}`. Their values are data, never syntax."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runs.shapes.yaml_reader import MOST_CHARACTERS, Keyword, as_text
from tools.base import Tool
from tools.classifier.bash.quoting import interpolate
from tools.core.errors import Refused

# `$${{` stands for the characters `${{`, as a GitHub workflow needs them.
_PLACEHOLDER = re.compile(r"\$(\$\{\{)|\$\{\{(.*?)(\}\}|$)", re.DOTALL)
_REFERENCE = re.compile(r"inputs\.(?P<input>[\w-]+)|tasks\.(?P<task>[\w-]+)\.output")


@dataclass(frozen=True)
class Reference:
    is_input: bool
    name: str


Values = Callable[[Reference], Any]


def references(value: Any) -> Iterator[Reference]:
    if isinstance(value, str):
        yield from (each for each in _split(value) if isinstance(each, Reference))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item)


def render_text(template: str, values: Values) -> str:
    segments = _split(template)
    texts = _texts_of(segments, values)
    return "".join(each if isinstance(each, str) else texts[each] for each in segments)


def render_command(template: str, values: Values) -> str:
    segments = _split(template)
    texts = _texts_of(segments, values)
    return interpolate(
        [each for each in segments if isinstance(each, str)],
        [texts[each] for each in segments if isinstance(each, Reference)],
    )


def refuse_too_much(characters: int) -> None:
    """A value that is used many times could fill the memory."""
    if characters > MOST_CHARACTERS:
        raise Refused(f"the values that are filled in have over {MOST_CHARACTERS:,} characters.")


def _texts_of(segments: Sequence[str | Reference], values: Values) -> dict[Reference, str]:
    uses = Counter(each for each in segments if isinstance(each, Reference))
    texts = {reference: as_text(values(reference)) for reference in uses}
    refuse_too_much(sum(len(texts[reference]) * times for reference, times in uses.items()))
    return texts


def render_args(tool: Tool, args: dict[str, Any], values: Values) -> dict[str, Any]:
    rendered = {}
    for name, value in args.items():
        if tool.name == "shell" and name == "command" and isinstance(value, str):
            rendered[name] = render_command(value, values)
        elif tool.name == "sql" and name == "query" and any(references(value)):
            raise Refused(
                "a value cannot stand in a query. Put a placeholder there, and give it in `params`."
            )
        else:
            rendered[name] = _fit(_render(value, values), tool.schema["properties"].get(name, {}))
    return rendered


def _render(value: Any, values: Values) -> Any:
    if isinstance(value, dict):
        return {key: _render(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_render(item, values) for item in value]
    if not isinstance(value, str) or isinstance(value, Keyword):
        return value
    match _split(value):
        case ["", Reference() as only, ""]:
            return values(only)  # on its own, a value keeps its type
        case _:
            return render_text(value, values)


def _fit(value: Any, schema: Any) -> Any:
    """Where a tool wants text, `content: 42` and `command: true` mean what was typed."""
    listed = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    options = [each for each in listed if isinstance(each, dict) and each.get("type") != "null"]
    wanted = options[0] if len(options) == 1 else {}
    if isinstance(value, bool | int | float) and wanted.get("type") == "string":
        return as_text(value)
    if isinstance(value, Keyword):
        if "type" not in wanted:
            raise Refused(f"{value} is unclear here. Write {value.lower()}, or put it in quotes.")
        return str(value)
    if isinstance(value, list):
        return [_fit(item, wanted.get("items", {})) for item in value]
    if isinstance(value, dict):
        named, other = wanted.get("properties", {}), wanted.get("additionalProperties")
        return {key: _fit(item, named.get(key, other)) for key, item in value.items()}
    return value


@lru_cache(maxsize=16)  # checking a runbook splits a template several times
def _split(template: str) -> tuple[str | Reference, ...]:
    """Split a template into alternating text and references. It begins and ends with text."""
    segments: list[str | Reference] = []
    text = ""
    position = 0
    for match in _PLACEHOLDER.finditer(template):
        text += template[position : match.start()] + (match[1] or "")
        position = match.end()
        if not match[1]:
            segments += [text, _reference(match)]
            text = ""
    return (*segments, text + template[position:])


def _reference(placeholder: re.Match[str]) -> Reference:
    found = _REFERENCE.fullmatch(placeholder[2].strip())
    if not found or not placeholder[3]:
        raise Refused(
            f"{placeholder.group()[:60]!r} is neither ${{{{ inputs.NAME }}}} nor "
            "${{ tasks.ID.output }}. For these very characters, write $${{."
        )
    return Reference(bool(found["input"]), found["input"] or found["task"])
