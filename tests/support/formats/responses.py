"""OpenAI's /responses. It stores nothing, so reasoning has to come back encrypted."""

import itertools

from tests.support.formats.common import (
    Said,
    arguments,
    blocks,
    check_call,
    check_image_url,
    check_schema,
    event,
    first,
    id_of,
    ids,
    pieces,
    text_of,
)


def tools(body):
    functions = [tool for tool in body.get("tools", []) if tool["type"] == "function"]
    return {function["name"]: function["parameters"] for function in functions}


def said(body):
    yield Said("system", body.get("instructions") or "")
    for item in body["input"]:
        if item.get("type") == "function_call_output":
            yield Said("tool", text_of(item["output"]))
        else:
            role = item.get("role", "assistant").replace("developer", "system")
            yield Said(role, text_of(item.get("content")))
        yield from (Said("image", url.partition(",")[2]) for url in _images(item))


def _images(item):
    parts = blocks(item.get("content") or item.get("output"))
    return [part["image_url"] for part in parts if part["type"] == "input_image"]


def check(body, signed=()):
    if "temperature" in body:
        return "Unsupported parameter: 'temperature' is not supported with this model."
    return (
        first(check_image_url(url) for item in body["input"] for url in _images(item))
        or first(
            _check_reasoning(*pair, signed) for pair in itertools.pairwise([*body["input"], {}])
        )
        or _check_pairs(body["input"])
        or first(map(check_schema, tools(body).values()))
    )


def _check_reasoning(item, following, signed):
    if item.get("type") != "reasoning":
        return ""
    if not item["id"].startswith("rs") or not item.get("encrypted_content"):
        return f"Item with id {item['id']!r} not found. Items are not persisted."
    if item["encrypted_content"] not in signed:
        return f"The encrypted content for item {item['id']} could not be verified."
    if following.get("type") not in ("function_call", "message", "reasoning"):
        return f"Item {item['id']!r} was provided without its required following item."
    return ""


def _check_pairs(items):
    waiting, seen = [], set()
    for item in items:
        if item.get("type") == "function_call":
            if problem := check_call(item["call_id"], item["name"], seen):
                return problem
            waiting.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in waiting:
                return f"No tool call found for function call output {item['call_id']}."
            waiting.remove(item["call_id"])
    return waiting and f"No tool output found for function call {waiting[0]}."


def stream(reply, usage):
    response = {"id": f"resp_{next(ids)}", "object": "response", "created_at": 1, "output": []}
    response |= {"model": "scripted", "status": "in_progress"}
    numbers = itertools.count()
    yield event("response.created", response=response, sequence_number=next(numbers))
    for index, (begun, steps, ending) in enumerate(_items(reply)):
        place = {"output_index": index, "item_id": begun["id"]}
        added = "output_item.added", {"item": begun}
        for kind, body in [added, *steps, ("output_item.done", {"item": begun | ending})]:
            yield event(f"response.{kind}", **place, **body, sequence_number=next(numbers))
    response["status"] = "incomplete" if reply.cut_off else "completed"
    if reply.cut_off:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    if usage:
        response["usage"] = {
            "input_tokens": usage[0],
            "input_tokens_details": {"cached_tokens": reply.cached},
            "output_tokens": usage[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(usage),
        }
    yield event(f"response.{response['status']}", response=response, sequence_number=next(numbers))


def _items(reply):
    """Yield each item of the output as it begins, its events, and what it has at its end."""
    if reply.reasoning:
        summary = {"type": "summary_text", "text": reply.reasoning}
        yield (
            {"type": "reasoning", "id": f"rs_{next(ids)}", "summary": []},
            [("reasoning_summary_part.added", {"summary_index": 0, "part": summary})],
            {"summary": [summary], "encrypted_content": reply.signature},
        )
    if reply.text or reply.refusal:
        at = {"content_index": 0, "logprobs": []}
        steps = [("output_text.delta", {**at, "delta": piece}) for piece in pieces(reply.text)]
        if reply.refusal:
            steps.append(("refusal.done", {**at, "refusal": reply.refusal}))
        message = {"type": "message", "id": f"msg_{next(ids)}", "role": "assistant", "content": []}
        yield message, steps, {"status": "completed"}
    for call in reply.calls:
        begun = {"type": "function_call", "id": f"fc_{next(ids)}", "call_id": id_of(call)}
        steps = [("function_call_arguments.delta", {"delta": p}) for p in pieces(arguments(call))]
        ending = {"arguments": arguments(call), "status": "completed"}
        yield begun | {"name": call.name, "arguments": ""}, steps, ending
