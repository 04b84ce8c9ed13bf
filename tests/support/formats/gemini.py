"""Gemini's streamGenerateContent."""

import base64
import itertools
import json

from tests.support.formats.common import Said, first, pieces, text_of

# What Google says to send with a call that Gemini did not make.
_STAND_INS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif")


def tools(body):
    functions = [each for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
    return {each["name"]: _either(each, "parameters_json_schema") for each in functions}


def _either(part, name):
    """Google takes each name in snake case or in camel case."""
    head, *rest = name.split("_")
    return part.get(name) or part.get(head + "".join(map(str.title, rest)))


def said(body):
    yield Said("system", text_of(body.get("systemInstruction", {}).get("parts")))
    for content in body["contents"]:
        if content["role"] == "model":
            yield Said("assistant", text_of([p for p in content["parts"] if not p.get("thought")]))
            continue
        for part in content["parts"]:
            if result := part.get("functionResponse"):
                yield Said("tool", "\n".join(map(str, result["response"].values())))
            elif "text" in part:
                yield Said("user", part["text"])
            for image in _images(part):
                yield Said("image", image["data"].replace("-", "+").replace("_", "/"))


def _images(part):
    inner = part.get("functionResponse", {}).get("parts") or [part]
    return list(filter(None, (_either(each, "inline_data") for each in inner)))


def check(body, signed=()):
    contents = body["contents"]
    if contents[0]["role"] != "user" or contents[-1]["role"] != "user":
        return "The first and the last turn must be the user's."
    if not all(content["parts"] for content in contents):
        return "contents.parts must not be empty."
    images = [image for each in contents for part in each["parts"] for image in _images(part)]
    if any(_either(image, "mime_type") not in _IMAGE_TYPES for image in images):
        return "Unsupported MIME type."
    for before, after in itertools.pairwise(contents):
        if _names(before, "functionCall") != _names(after, "functionResponse"):
            return "Each function call needs its function response in the turn straight after it."
    return first(_check_signatures(content["parts"], signed) for content in contents)


def _names(content, kind):
    return [part[kind]["name"] for part in content["parts"] if kind in part]


def _check_signatures(parts, signed):
    calls = [part for part in parts if "functionCall" in part]
    if calls and "thoughtSignature" not in calls[0]:
        return "Function call is missing a thought_signature in functionCall parts."
    for signature in filter(None, (part.get("thoughtSignature") for part in parts)):
        decoded = base64.urlsafe_b64decode(signature).decode(errors="replace")
        if signature not in _STAND_INS and decoded not in (*signed, *_STAND_INS):
            return "Corrupted thought signature."
    return ""


def stream(reply, usage):
    def chunk(parts, **more):
        candidate = {"content": {"role": "model", "parts": parts}, **more}
        body = {"candidates": [candidate], "modelVersion": "scripted", "responseId": "r"}
        if usage and more:
            body["usageMetadata"] = {
                "promptTokenCount": usage[0],
                "cachedContentTokenCount": reply.cached,
                "candidatesTokenCount": usage[1],
                "totalTokenCount": sum(usage),
            }
        return f"data: {json.dumps(body)}\r\n\r\n"

    yield from (chunk([{"text": piece, "thought": True}]) for piece in pieces(reply.reasoning))
    yield from (chunk([{"text": piece}]) for piece in pieces(reply.text))
    parts = [{"functionCall": {"name": call.name, "args": call.args}} for call in reply.calls]
    parts = parts or [{"text": ""}]
    parts[0]["thoughtSignature"] = base64.b64encode(reply.signature.encode()).decode()
    if reply.refusal:
        yield chunk(parts, finishReason="SAFETY", finishMessage=reply.refusal)
    else:
        yield chunk(parts, finishReason="MAX_TOKENS" if reply.cut_off else "STOP")
