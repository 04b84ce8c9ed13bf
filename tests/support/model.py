"""A scripted model behind real HTTP, in OpenAI's and Anthropic's streaming formats.

Like the real servers, it refuses a history in which calls and results do not pair up.
"""

import itertools
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.http import Handler, serving

_ids = itertools.count(1)


@dataclass
class Use:
    name: str
    args: object  # a string is sent as it is, however broken
    id: str | None = None


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    signature: str = ""
    usage: object = "honest"  # or None, or (input, output)
    cut_off: bool = False
    hold: threading.Event | None = None  # the stream stalls after its text until this is set
    tokens: list | None = None  # how the text is split, in OpenAI's format
    pace: threading.Semaphore | None = None  # each token, and the end of the text, waits for it


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None


def use(name, /, **args):
    return Use(name, args)


def task(id, **fields):
    return {"id": id, "title": id.capitalize(), "done_when": f"{id} is done", **fields}


def plan(*tasks):
    return use("helix_plan", tasks=[task(t) if isinstance(t, str) else t for t in tasks])


def done(id, summary="Done.", **fields):
    return use("helix_task_done", id=id, summary=summary, **fields)


def finish(summary="All done."):
    return use("helix_finish", summary=summary)


class Request:
    def __init__(self, body, headers, anthropic):
        self.body, self.headers, self.anthropic = body, headers, anthropic
        self.text = json.dumps(body, ensure_ascii=False)
        self.tools = [tool.get("function", tool)["name"] for tool in body.get("tools", [])]
        self.tokens = len(self.text) // 4

    @property
    def results(self):
        """The texts of all tool results, in order."""
        if not self.anthropic:
            return [m["content"] for m in self.body["messages"] if m["role"] == "tool"]
        blocks = [block for message in self.body["messages"] for block in _blocks(message)]
        return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]

    @property
    def last(self):
        """All that follows the model's last reply."""
        tail = itertools.takewhile(
            lambda m: m["role"] in ("user", "tool"), self.body["messages"][::-1]
        )
        return "\n".join(_text(message["content"]) for message in list(tail)[::-1])


class Model:
    """Each request takes the next reply: a Say, a Fail, a Use, a list of Uses, or a function."""

    def __init__(self):
        self.replies, self.requests, self.refusals = [], [], []
        self.verdicts, self.critiques = [], []  # the critic's; without a script it says yes
        self.otherwise = None
        self.lock = threading.Lock()

    def script(self, *replies):
        self.replies += replies
        return self

    @contextmanager
    def running(self):
        model = self

        class Serve(Handler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.serve(self, Request(body, self.headers, "/messages" in self.path))

        with serving(Serve) as self.url:
            yield self

    def serve(self, handler, request):
        reply = self.reply_to(request)
        if isinstance(reply, Fail):
            error = {"type": "error", "error": {"type": "error", "message": reply.message}}
            body = json.dumps(error).encode() if reply.raw is None else reply.raw
            handler.answer(
                reply.status, body, {"Content-Type": "application/json", **reply.headers}
            )
            return
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.end_headers()
        usage = (request.tokens, 20) if reply.usage == "honest" else reply.usage
        for event in (_anthropic if request.anthropic else _openai)(reply, usage):
            handler.wfile.write(event.encode())

    def reply_to(self, request):
        if problem := (check_anthropic if request.anthropic else check_openai)(request.body):
            self.refusals.append(problem)
            return Fail(400, problem)
        with self.lock:
            if "helix_verdict" in request.tools:
                self.critiques.append(request)
                yes = use("helix_verdict", met=True, reason="The evidence shows it.")
                reply = self.verdicts.pop(0) if self.verdicts else yes
            else:
                self.requests.append(request)
                reply = self.replies.pop(0) if self.replies else self.otherwise
        reply = reply(request) if callable(reply) else reply
        if reply is None:
            return Fail(400, "The script has run out.")
        if isinstance(reply, Use | list):
            return Say(calls=reply if isinstance(reply, list) else [reply])
        return reply


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(_text(block.get("text", block.get("content", ""))) for block in content)


def check_openai(body):
    if re.search(r'"pattern": "[^^]', json.dumps(body.get("tools"))):
        return "Pattern must start with '^' and end with '$'"  # as llama.cpp says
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
            if problem := _check_call(call["id"], call["function"]["name"], seen):
                return problem
            json.loads(call["function"]["arguments"])
            waiting.append(call["id"])
    return waiting and f"These tool calls have no result: {waiting}"


def check_anthropic(body):
    waiting, seen = [], set()
    messages = body["messages"]
    if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        return "The first and the last message must be the user's."
    for message in messages:
        blocks = _blocks(message)
        if not blocks or any(b["type"] == "text" and not b["text"].strip() for b in blocks):
            return "Content must not be empty."
        if any(block["type"] == "thinking" and not block.get("signature") for block in blocks):
            return "A thinking block needs its signature."
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        if sorted(results) != sorted(waiting) or results != leading:
            return f"tool_use ids {waiting} need their tool_result blocks straight after them."
        uses = [block for block in blocks if block["type"] == "tool_use"]
        waiting = [block["id"] for block in uses]
        if problems := [p for b in uses if (p := _check_call(b["id"], b["name"], seen))]:
            return problems[0]
    return ""


def _check_call(id, name, seen):
    if not re.fullmatch(r"[\w-]+", id) or id in seen:
        return f"The tool call id {id!r} is invalid or repeated."
    seen.add(id)
    return not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) and f"Invalid tool name {name!r}."


def _pieces(text):
    return [
        text[start : start + max(len(text) // 3, 1)]
        for start in range(0, len(text), max(len(text) // 3, 1))
    ]


def _arguments(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def _id(call):
    return f"call_{next(_ids)}" if call.id is None else call.id


def _openai(reply, usage):
    def chunk(delta=None, finish=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        body = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        return f"data: {json.dumps({**body, 'choices': choices, **more})}\n\n"

    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in _pieces(reply.reasoning))
    for piece in reply.tokens or _pieces(reply.text):
        if reply.pace:
            reply.pace.acquire(timeout=60)
        yield chunk({"content": piece})
    if reply.pace:
        reply.pace.acquire(timeout=60)
    if reply.hold:
        reply.hold.wait(60)
    for index, call in enumerate(reply.calls):
        start = {"index": index, "id": _id(call), "type": "function"}
        whole = call.args if isinstance(call.args, Unencoded) else ""
        yield chunk(
            {"tool_calls": [{**start, "function": {"name": call.name, "arguments": whole}}]}
        )
        for piece in _pieces("" if whole else _arguments(call)):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, "length" if reply.cut_off else "tool_calls" if reply.calls else "stop")
    if usage:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        yield chunk(usage={**counts, "total_tokens": sum(usage)})
    yield "data: [DONE]\n\n"


class Unencoded(dict):
    """Arguments that are sent as an object, as some servers do, and not as a JSON string."""


def _anthropic(reply, usage):
    def event(kind, **body):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n"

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
    counts = {"input_tokens": usage[0], "output_tokens": 0}
    yield event("message_start", message={**message, "usage": counts})
    if reply.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": reply.reasoning}]
        signed = [{"type": "signature_delta", "signature": reply.signature}]
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, thoughts + signed)
    if reply.text:
        texts = [{"type": "text_delta", "text": piece} for piece in _pieces(reply.text)]
        yield from block({"type": "text", "text": ""}, texts)
    if reply.hold:
        reply.hold.wait(60)
    for call in reply.calls:
        start = {"type": "tool_use", "id": _id(call), "name": call.name, "input": {}}
        pieces = _pieces(_arguments(call))
        yield from block(start, [{"type": "input_json_delta", "partial_json": p} for p in pieces])
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": usage[1]})
    yield event("message_stop")
