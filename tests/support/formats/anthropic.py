"""Anthropic's /v1/messages."""

import itertools
import json

from tests.support.formats.common import (
    IMAGE_TYPES,
    Said,
    arguments,
    blocks,
    check_call,
    check_schema,
    event,
    first,
    id_of,
    pieces,
    text_of,
)


def tools(body):
    return {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}


def said(body):
    yield Said("system", text_of(body.get("system")))
    for message in body["messages"]:
        if message["role"] == "assistant":
            yield Said("assistant", text_of(message["content"]))
            continue
        for block in blocks(message["content"]):
            if block["type"] == "tool_result":
                yield Said("tool", text_of(block["content"]))
            elif block["type"] == "text":
                yield Said("user", block["text"])
            yield from (Said("image", source["data"]) for source in _images(block))


def _images(block):
    inner = blocks(block["content"]) if block["type"] == "tool_result" else [block]
    return [each["source"] for each in inner if each["type"] == "image"]


def check(body, signed=()):
    messages = body["messages"]
    if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        return "The first and the last message must be the user's."
    if json.dumps(body).count('"cache_control": {') > 4:
        return "A maximum of 4 blocks with cache_control may be provided."
    every_block = [block for message in messages for block in blocks(message["content"])]
    return (
        first(_check_block(block, signed) for block in every_block)
        or _check_pairs(messages)
        or first(map(check_schema, tools(body).values()))
    )


def _check_block(block, signed):
    if block["type"] == "text" and not block["text"].strip():
        return "Content must not be empty."
    if block["type"] == "thinking" and block.get("signature") not in signed:
        return "Invalid `signature` in `thinking` block."
    for source in _images(block):
        if source["media_type"] not in IMAGE_TYPES or len(source["data"]) > 5 * 2**20:
            return "An image must be a PNG, JPEG, GIF or WebP of at most 5 MB."
    return ""


def _check_pairs(messages):
    waiting, seen = [], set()
    for message in messages:
        if not (content := blocks(message["content"])):
            return "Content must not be empty."
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in content[: len(waiting)]]
        if sorted(results) != sorted(waiting) or results != leading:
            return f"tool_use ids {waiting} need their tool_result blocks straight after them."
        uses = [block for block in content if block["type"] == "tool_use"]
        waiting = [block["id"] for block in uses]
        if problem := first(check_call(use["id"], use["name"], seen) for use in uses):
            return problem
    return ""


def stream(reply, usage):
    def block(start, deltas):
        index = next(indexes)
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)

    indexes, usage = itertools.count(), usage or (0, 0)
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
    }
    counts = {"input_tokens": usage[0] - reply.cached, "output_tokens": 0}
    counts["cache_read_input_tokens"] = reply.cached
    yield event("message_start", message={**message, "usage": counts})
    if reply.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": reply.reasoning}]
        signed = [{"type": "signature_delta", "signature": reply.signature}]
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, thoughts + signed)
    if reply.text:
        texts = [{"type": "text_delta", "text": piece} for piece in pieces(reply.text)]
        yield from block({"type": "text", "text": ""}, texts)
    if reply.hold:
        reply.hold.wait(60)
    for call in reply.calls:
        start = {"type": "tool_use", "id": id_of(call), "name": call.name, "input": {}}
        parts = pieces(arguments(call))
        yield from block(start, [{"type": "input_json_delta", "partial_json": p} for p in parts])
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    delta = {"stop_reason": reason}
    if reply.refusal:
        details = {"type": "refusal", "explanation": reply.refusal}
        delta = {"stop_reason": "refusal", "stop_details": details}
    yield event("message_delta", delta=delta, usage={"output_tokens": usage[1]})
    yield event("message_stop")
