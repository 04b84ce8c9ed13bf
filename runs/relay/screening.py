"""Taking out of a request whatever would make the provider do more than write a reply.

A provider can search the web, fetch an address, call an MCP server, read the account's files or
ask another model. Each would be a way round the gateway or the budget. Providers keep adding such
features, so only the fields and the tools that are listed here are passed on.
"""

import re
from typing import Any

from runs.relay.errors import forbidden, malformed
from tools.hosted.presets import Format

_SHARED = "model stream temperature top_p top_k tools tool_choice metadata cache_control"
_OPENAIS = f"""{_SHARED} parallel_tool_calls prompt_cache_key prompt_cache_options
    prompt_cache_retention reasoning safety_identifier store stream_options top_logprobs user"""
_FIELDS = {
    Format.CHAT: f"""{_OPENAIS} messages enable_thinking frequency_penalty function_call functions
        logit_bias logprobs max_completion_tokens max_tokens min_p n prediction presence_penalty
        reasoning_effort repetition_penalty response_format seed stop thinking usage verbosity""",
    Format.RESPONSES: f"""{_OPENAIS} input instructions client_metadata context_management include
        max_output_tokens max_tool_calls previous_response_id text truncation""",
    Format.ANTHROPIC: f"""{_SHARED} messages system compaction context_management max_tokens
        output_config output_format stop_sequences thinking""",
    Format.GEMINI: """contents tools generationConfig generation_config safetySettings
        safety_settings systemInstruction system_instruction toolConfig tool_config""",
}
# Without one of these a request would mean something else, so it is refused and not trimmed.
_REFUSED = {
    **dict.fromkeys(("models", "fallbacks"), "names other models"),
    **dict.fromkeys(
        ("cachedContent", "cached_content", "conversation"), "uses what the provider has stored"
    ),
    "background": "would leave the reply with the provider, where its cost is not seen",
}
_CONVERSATION = (
    *("messages", "system", "input", "instructions"),
    *("contents", "systemInstruction", "system_instruction"),
)
# The types of the tools that the agent runs itself.
_OWN_TOOLS = {
    Format.CHAT: re.compile("function|custom"),
    Format.RESPONSES: re.compile("function|custom|local_shell|apply_patch|tool_search"),
    Format.ANTHROPIC: re.compile(r"custom|(bash|text_editor|memory|computer|tool_search_\w+)_\d+"),
}
_GEMINIS_OWN_TOOLS = ("functionDeclarations", "function_declarations")
# What holds a tool's arguments or its result. The provider does not act on what is in there.
_TOOLS_DATA = {
    Format.CHAT: ("arguments",),
    Format.RESPONSES: ("arguments", "action", "operation"),
    Format.ANTHROPIC: ("input",),
    Format.GEMINI: ("args", "response"),
}
_PROSE = re.compile(r"text|content|system|instructions|(in|out)put|std(out|err)|thinking|reason.*")
_NAMES_A_PLACE = re.compile(r"(ur[li]s?|file_?ids?)$", re.I)
_ADDRESS = re.compile(r"\s*[a-z][a-z0-9+.-]{0,30}://", re.I)


def screen(given: dict[str, Any], format: Format) -> tuple[dict[str, Any], list[str]]:
    """Return the body to send, and the names of what was left out of it. Raises Rejection."""
    for name, fault in _REFUSED.items():
        if given.get(name):
            raise forbidden(f"The field {name} is not allowed, because it {fault}.")
    known = _FIELDS[format].split()
    body = {name: value for name, value in given.items() if name in known}
    left_out = [name for name, value in given.items() if name not in known and value]
    for name in _CONVERSATION:
        _refuse_addresses(name, body.get(name), format)
    if body.get("tools"):
        body["tools"], others = _sort_tools(body["tools"], format)
        left_out += others
        if not body["tools"]:  # a provider refuses a choice among no tools
            for name in ("tools", "tool_choice", "parallel_tool_calls", "toolConfig"):
                body.pop(name, None)
    return body, left_out


def _sort_tools(tools: object, format: Format) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the tools that the agent runs itself, and the names of the others."""
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise malformed("The field tools must be a list of objects.")
    if format is Format.GEMINI:
        own = [{name: tool[name]} for tool in tools for name in tool if name in _GEMINIS_OWN_TOOLS]
        return own, [name for tool in tools for name in tool if name not in _GEMINIS_OWN_TOOLS]
    own = [tool for tool in tools if _is_own(tool, format)]
    return own, [str(tool.get("type")) for tool in tools if not _is_own(tool, format)]


def _is_own(tool: dict[str, Any], format: Format) -> bool:
    kind = str(tool.get("type") or "custom")
    if format is Format.RESPONSES and kind == "namespace":
        return not _sort_tools(tool.get("tools"), format)[1]
    if format is Format.RESPONSES and kind == "shell":
        place = tool.get("environment")
        return isinstance(place, dict) and place.get("type") == "local"
    return bool(_OWN_TOOLS[format].fullmatch(kind))


def _refuse_addresses(name: str, value: object, format: Format) -> None:
    """Refuse a part of the conversation that the provider would have to fetch."""
    if name in ("tools", "definition") and value:  # a message can add tools
        if _sort_tools(value if name == "tools" else [value], format)[1]:
            raise forbidden("A message may not add a tool that the provider runs.")
    elif isinstance(value, dict):
        for inner_name, inner in value.items():
            if inner_name not in _TOOLS_DATA[format]:
                _refuse_addresses(inner_name, inner, format)
    elif isinstance(value, list):
        for inner in value:
            _refuse_addresses(name, inner, format)
    elif isinstance(value, str) and _is_fetched(name, value):
        raise forbidden("Send an image or a file as data. An address or a file's id is refused.")


def _is_fetched(name: str, value: str) -> bool:
    if not value or value.startswith("data:") or _PROSE.fullmatch(name):
        return False
    return bool(_NAMES_A_PLACE.search(name) or _ADDRESS.match(value))
