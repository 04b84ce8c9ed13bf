"""A scripted model behind real HTTP, in the streaming format of each provider.

Like the real servers, it refuses a history in which calls and results do not pair up, or whose
reasoning was not signed by the model that is asked.
"""

import itertools
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tests.support.formats import anthropic, chat, gemini, responses
from tests.support.formats.common import Unencoded as Unencoded
from tests.support.formats.common import ids
from tests.support.formats.ollama import Ollama
from tests.support.http import Handler, serving

check_openai, check_anthropic = chat.check, anthropic.check
_ROUTES = {"/v1/messages": anthropic, "/responses": responses, ":streamGenerateContent": gemini}
# The name of a model of each format, and the path of its address.
FORMATS = {
    "openai": ("openai:scripted", "/v1"),
    "responses": ("openai:gpt-5.6-sol", "/v1"),
    "anthropic": ("anthropic:claude-sonnet-4-6", ""),
    "gemini": ("google:gemini-3.8-flash", ""),
    "ollama": ("ollama:smol", ""),
}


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
    cached: int = 0  # of the input tokens
    refusal: str = ""  # why the provider stopped the reply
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
    def __init__(self, body, headers, path):
        self.body, self.headers, self.path = body, headers, path
        self.format = next((each for route, each in _ROUTES.items() if route in path), chat)
        self.model = body.get("model") or re.split("[/:]", path)[-2]
        self.text = json.dumps(body, ensure_ascii=False)
        self.schemas = self.format.tools(body)
        self.tools = list(self.schemas)
        self.tokens = len(self.text) // 4

    def said_by(self, role):
        return [said.text for said in self.format.said(self.body) if said.role == role]

    @property
    def results(self):
        """The texts of all tool results, in order."""
        return self.said_by("tool")

    @property
    def images(self):
        """The base64 of all images, in order."""
        return self.said_by("image")

    @property
    def last(self):
        """All the text that follows the model's last reply."""
        said = [each for each in self.format.said(self.body) if each.role != "image"]
        tail = itertools.takewhile(lambda each: each.role in ("user", "tool"), said[::-1])
        return "\n".join(each.text for each in list(tail)[::-1])


class Model:
    """Each request takes the next reply: a Say, a Fail, a Use, a list of Uses, or a function."""

    def __init__(self):
        self.replies, self.requests, self.refusals = [], [], []
        self.verdicts, self.critiques = [], []  # the critic's; without a script it says yes
        self.notes, self.summaries = [], []  # its replies at a compaction, and those requests
        self.otherwise = None
        self.ollama = Ollama()
        self.signed = defaultdict(set)  # by model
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
                if "/v1/v1" in self.path:
                    self.answer(404, b"Not found")
                elif self.path in ("/api/show", "/api/generate"):
                    self.answer_as_ollama(body)
                else:
                    model.serve(self, Request(body, self.headers, self.path))

            def do_GET(self):
                self.answer_as_ollama({"model": ""})

            def answer_as_ollama(self, body):
                status, answer = model.ollama.answer(self.path, body)
                self.answer(status, json.dumps(answer).encode())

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
        reply = replace(reply, signature=reply.signature or f"signature-{next(ids)}")
        self.signed[request.model].add(reply.signature)
        for event in request.format.stream(reply, usage):
            handler.wfile.write(event.encode())

    def receive(self, request):
        """Return why the request is refused. Of one to Ollama, keep only what its model reads."""
        problem = request.format.check(request.body, self.signed[request.model])
        if not problem and request.model == self.ollama.name:
            problem = self.ollama.check(request.body)
            request.body = self.ollama.read(request.body)
            request.text = json.dumps(request.body, ensure_ascii=False)
            request.tokens = min(self.ollama.tokens(request.body), self.ollama.context)
        return problem

    def reply_to(self, request):
        if problem := self.receive(request):
            self.refusals.append(problem)
            return Fail(400, problem)
        with self.lock:
            if "helix_verdict" in request.tools:
                self.critiques.append(request)
                yes = use("helix_verdict", met=True, reason="The evidence shows it.")
                reply = self.verdicts.pop(0) if self.verdicts else yes
            elif "Write notes for yourself" in request.last:
                self.summaries.append(request)
                reply = self.notes.pop(0) if self.notes else Say("Nothing is worth a note.")
            else:
                self.requests.append(request)
                reply = self.replies.pop(0) if self.replies else self.otherwise
        reply = reply(request) if callable(reply) else reply
        if reply is None:
            return Fail(400, "The script has run out.")
        if isinstance(reply, Use | list):
            return Say(calls=reply if isinstance(reply, list) else [reply])
        return reply
