"""OpenAI's /chat/completions, which most other servers speak too."""

import json
import re

from tests.support.formats.common import (
    Said,
    Unencoded,
    arguments,
    blocks,
    check_call,
    check_image_url,
    check_schema,
    first,
    id_of,
    pieces,
    text_of,
)


def tools(body):
    functions = [tool["function"] for tool in body.get("tools", [])]
    return {function["name"]: function["parameters"] for function in functions}


def said(body):
    for message in body["messages"]:
        yield Said(message["role"], text_of(message.get("content")))
        yield from (Said("image", url.partition(",")[2]) for url in _images(message))


def _images(message):
    parts = blocks(message.get("content"))
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def check(body, signed=()):
    if re.search(r'"pattern": "[^^]', json.dumps(body.get("tools"))):
        return "Pattern must start with '^' and end with '$'"  # as llama.cpp says
    reasons = body.get("model", "").startswith(("gpt-5.6", "gpt-6"))
    if reasons and body.get("tools") and body.get("reasoning_effort") != "none":
        return "Function tools with reasoning_effort are not supported. Use /v1/responses."
    if any(_images(message) for message in body["messages"] if message["role"] != "user"):
        return "Image URLs are only allowed for messages with role 'user'."
    return (
        first(check_image_url(url) for message in body["messages"] for url in _images(message))
        or _check_pairs(body)
        or first(map(check_schema, tools(body).values()))
    )


def _check_pairs(body):
    waiting, seen = [], set()
    for message in body["messages"]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return "A tool message must answer a tool call of the message before it."
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            return f"These tool calls have no result: {waiting}"
        if message["role"] == "assistant" and not (
            message.get("content") or "tool_calls" in message
        ):
            return "An assistant message needs content or tool calls."
        for call in message.get("tool_calls") or ():
            if problem := check_call(call["id"], call["function"]["name"], seen):
                return problem
            json.loads(call["function"]["arguments"])
            waiting.append(call["id"])
    return waiting and f"These tool calls have no result: {waiting}"


def stream(reply, usage):
    def chunk(delta=None, finish=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        body = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        return f"data: {json.dumps({**body, 'choices': choices, **more})}\n\n"

    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning))
    for piece in reply.tokens or pieces(reply.text):
        if reply.pace:
            reply.pace.acquire(timeout=60)
        yield chunk({"content": piece})
    if reply.pace:
        reply.pace.acquire(timeout=60)
    if reply.hold:
        reply.hold.wait(60)
    for index, call in enumerate(reply.calls):
        start = {"index": index, "id": id_of(call), "type": "function"}
        whole = call.args if isinstance(call.args, Unencoded) else ""
        yield chunk(
            {"tool_calls": [{**start, "function": {"name": call.name, "arguments": whole}}]}
        )
        for piece in pieces("" if whole else arguments(call)):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if reply.refusal:
        yield chunk({"refusal": reply.refusal})
    yield chunk({}, "length" if reply.cut_off else "tool_calls" if reply.calls else "stop")
    if usage:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        counts["prompt_tokens_details"] = {"cached_tokens": reply.cached}
        yield chunk(usage={**counts, "total_tokens": sum(usage)})
    yield "data: [DONE]\n\n"
