"""Turning what a model sent into proposals, and into a transcript that is safe to send back."""

import json
import secrets
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ToolCallPart,
)

from runs.planners import controls
from runs.planners.base import Proposal, Reply, Thought
from runs.planners.model.request import Request
from tools.text import storable, storable_json, suggest


def interpret(response: ModelResponse, request: Request) -> Reply:
    used = {result.ref for exchange in request.exchanges for result in exchange.results}
    offered = {function.name for function in request.functions}
    parts: list[ModelResponsePart] = []
    proposals = []
    for part in response.parts:
        if isinstance(part, ToolCallPart):
            proposal = _proposal(part, used, offered)
            proposals.append(proposal)
            # Servers refuse a history that holds broken arguments or ambiguous ids.
            args = storable_json(proposal.args)
            part = copy(part)
            part.tool_name, part.args, part.tool_call_id = proposal.tool, args, proposal.ref
        elif isinstance(part, TextPart):
            part = replace(part, content=storable(part.content))
        parts.append(part)
    response = replace(response, parts=parts)
    text, reasoning = response.text or "", storable(response.thinking or "")
    if not proposals and not text.strip():
        response = replace(response, parts=[*parts, TextPart("(no reply)")])
    transcript = ModelMessagesTypeAdapter.dump_json([response], exclude_none=True).decode()
    thought = Thought(text, reasoning, transcript=transcript, tokens=response.usage.total_tokens)
    return Reply(proposals, thought)


def _proposal(part: ToolCallPart, used: set[str], offered: set[str]) -> Proposal:
    ref = part.tool_call_id
    if not ref or ref in used or len(ref) > 200 or storable(ref) != ref:
        ref = f"call_{secrets.token_hex(8)}"
    used.add(ref)
    name = storable(part.tool_name)[:64] or "unnamed"
    args, flaw = _arguments(part.args)
    if name in controls.ALL and name not in offered:
        flaw = f"There is no tool named {name!r} here. {suggest(name, offered)}"
    return Proposal(name, args, ref, flaw)


def _arguments(given: str | dict[str, Any] | None) -> tuple[dict[str, Any], str]:
    if not isinstance(given, str):
        return given or {}, ""
    try:
        args = json.loads(given.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        return {}, f"The arguments are not valid JSON ({error}), so nothing was run."
    if not isinstance(args, dict):
        return {}, "The arguments must be a JSON object, so nothing was run."
    return args, ""
