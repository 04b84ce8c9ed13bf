"""Turning what a model sent into proposals, and into a transcript that is safe to send back."""

import json
import re
import secrets
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)

from runs.planners import controls
from runs.planners.base import Proposal, Reply, Thought
from runs.planners.model import costs
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice
from runs.planners.model.text_calls import split_reasoning, whole_call
from tools.core.text import DEEPEST_JSON, is_too_deep, storable, storable_json, suggest

_CUT_OFF = (
    "Your reply was cut off in the middle of these arguments, so nothing was run. Send less at "
    "once: write a long file in several pieces."
)
_NOT_NEEDED_BACK = {"usage", "timestamp", "request_timestamp", "duration", "failed_attempts"}


def interpret(response: ModelResponse, request: Request, model: ModelChoice) -> Reply:
    offered = {function.name for function in request.functions}
    reasoning, text = split_reasoning(storable(response.text or ""))
    if request.insist_on and text.startswith("{") and not whole_call(text, offered):
        # The model was asked for structured output, so its text is the function's arguments.
        text = json.dumps({"name": request.insist_on, "arguments": text})
    parts = _parts(response, text, offered)
    used = {result.ref for exchange in request.exchanges for result in exchange.results}
    proposals = []
    for part in parts:
        if isinstance(part, ToolCallPart):
            cut_off = response.finish_reason == "length" and part is parts[-1]
            proposals.append(proposal := _proposal(part, used, offered, cut_off))
            # Servers refuse a history that holds broken arguments, names or ambiguous ids.
            part.tool_name, part.tool_call_id = proposal.tool, proposal.ref
            part.args = storable_json(proposal.args)
    shown = "".join(part.content for part in parts if isinstance(part, TextPart))
    if not proposals and not shown:
        parts.append(TextPart("(no reply)"))
    transcript = ModelMessagesTypeAdapter.dump_json(
        [replace(response, parts=parts)], exclude_none=True, exclude={0: _NOT_NEEDED_BACK}
    )
    reasoning = "\n\n".join(filter(None, [storable(response.thinking or ""), reasoning]))
    thought = Thought(
        shown, reasoning, transcript=transcript.decode(), cut_off=response.finish_reason == "length"
    )
    return Reply(proposals, costs.account(thought, response, request, model))


def _parts(response: ModelResponse, text: str, offered: set[str]) -> list[ModelResponsePart]:
    """Copy the response's parts, with `text` as their text. Signed reasoning needs their order."""
    parts: list[ModelResponsePart] = []
    unplaced = text if text.strip() else ""
    if not response.tool_calls and (call := whole_call(text, offered)):
        arguments = call[1] if isinstance(call[1], str) else json.dumps(call[1])
        return [
            *(p for p in response.parts if isinstance(p, ThinkingPart)),
            ToolCallPart(call[0], arguments),
        ]
    for part in map(copy, response.parts):
        if isinstance(part, TextPart):
            part.content = unplaced
            unplaced = ""
        elif isinstance(part, ThinkingPart):
            part.content = storable(part.content)
        if not isinstance(part, TextPart) or part.content:
            parts.append(part)
    return parts


def _proposal(part: ToolCallPart, used: set[str], offered: set[str], cut_off: bool) -> Proposal:
    ref = part.tool_call_id
    if ref in used or not re.fullmatch(r"[\w-]{1,64}", ref or "", re.ASCII):
        ref = f"call_{secrets.token_hex(8)}"
    used.add(ref)
    name = re.sub(r"[^\w-]", "_", part.tool_name.removeprefix("functions."), flags=re.ASCII)
    name = name[:64] or "unnamed"
    args, flaw = _arguments(part.args)
    if is_too_deep(args):
        args, flaw = {}, f"The arguments are nested more than {DEEPEST_JSON} levels deep."
    if cut_off and (flaw or not args):
        flaw = _CUT_OFF
    if name in controls.ALL and name not in offered:
        flaw = f"There is no tool named {name!r} here. {suggest(name, offered)}"
    return Proposal(name, args, ref, flaw)


def _arguments(given: str | dict[str, Any] | None) -> tuple[dict[str, Any], str]:
    """Return the arguments and any flaw. Broken JSON is never repaired, as a guess might be run."""
    if not isinstance(given, str):
        return given or {}, ""
    try:
        args = json.loads(given.strip() or "{}", strict=False)
        if isinstance(args, str):  # encoded twice
            args = json.loads(args, strict=False)
    except json.JSONDecodeError as error:
        unfinished = error.msg.startswith("Unterminated string")
        return {}, _CUT_OFF if unfinished else f"The arguments are not valid JSON: {error}."
    except (ValueError, RecursionError):
        return {}, "The arguments are not valid JSON."
    if args is not None and not isinstance(args, dict):
        return {}, "The arguments must be a JSON object."
    return args or {}, ""
