"""A small ACP agent, which runs in the sandbox. Its argument is its script, as JSON.

The script is a list of turns, and each turn a list of actions: `[name, *arguments]`. It remembers
in its HOME which turn is next, and every prompt that it has got. It imports nothing of Helix.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

SCRIPT = json.loads(sys.argv[1])
MEMORY = Path.home() / "prompts.json"
answers, cancelled, writing = queue.Queue(), threading.Event(), threading.Lock()


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    params = {"sessionId": "one", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def run(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, input="")
    return done.returncode == 0, done.stdout + done.stderr


class Turn:
    def __init__(self, prompt):
        self.prompt = prompt
        self.is_the_last = False

    def say(self, text):
        update("agent_message_chunk", content={"type": "text", "text": text})

    def echo(self):
        self.say("\n".join(block.get("text", block["type"]) for block in self.prompt))

    def plan(self, *items):
        entries = [{"content": text, "status": status, "priority": "low"} for text, status in items]
        update("plan", entries=entries)

    def quietly(self, command):
        run(command)

    def report(self, command, key=None):
        key = key or str(time.monotonic_ns())
        about = {"title": command, "kind": "execute", "rawInput": {"command": command}}
        update("tool_call", toolCallId=key, status="in_progress", **about)
        ok, output = run(command)
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        status = "completed" if ok else "failed"
        update("tool_call_update", toolCallId=key, status=status, content=content)

    def ask(self, command):
        key = str(time.monotonic_ns())
        call = {"toolCallId": key, "kind": "execute", "rawInput": {"command": command}}
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        params = {"sessionId": "one", "toolCall": call, "options": options}
        send(id="asking", method="session/request_permission", params=params)
        chosen = answers.get()["outcome"]["optionId"]
        self.say(f"[{chosen}]")
        if chosen == "allow_once":
            self.report(command, key)

    def think(self):
        body = {"model": "scripted", "stream": True, "messages": [{"role": "user", "content": "?"}]}
        request = urllib.request.Request(
            os.environ["HELIX_RELAY_URL"] + "/v1/chat/completions",
            json.dumps(body).encode(),
            {"Authorization": f"Bearer {os.environ['HELIX_RELAY_KEY']}"},
        )
        try:
            urllib.request.urlopen(request).read()
        except urllib.error.HTTPError as error:
            self.say(error.read().decode())

    def send(self, message):
        send(**message)

    def chatter(self, words):
        for _ in range(words):
            self.say("word ")

    def exit_afterwards(self):
        self.is_the_last = True

    def garbage(self, times):
        print("Segmentation fault, or so\n" * times, end="", flush=True)

    def exit(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(3)

    def hang(self, words=""):
        print(words, file=sys.stderr, flush=True)
        threading.Event().wait()


def take_turn(request):
    earlier = json.loads(MEMORY.read_text()) if MEMORY.exists() else []
    unfinished = MEMORY.with_suffix(".new")  # it may be killed at any moment
    unfinished.write_text(json.dumps([*earlier, request["params"]["prompt"]]))
    unfinished.replace(MEMORY)
    cancelled.clear()
    turn = Turn(request["params"]["prompt"])
    for name, *arguments in SCRIPT["turns"][min(len(earlier), len(SCRIPT["turns"]) - 1)]:
        if not cancelled.is_set():
            getattr(turn, name)(*arguments)
    send(id=request["id"], result={"stopReason": "cancelled" if cancelled.is_set() else "end_turn"})
    if turn.is_the_last:
        os._exit(0)


for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            abilities = {"loadSession": SCRIPT["loads"], "promptCapabilities": {"image": True}}
            send(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": abilities})
        case "session/new":
            send(id=request["id"], result={"sessionId": "one"})
        case "session/load":
            update("agent_message_chunk", content={"type": "text", "text": "A replay."})
            send(id=request["id"], result={})
        case "session/prompt":
            threading.Thread(target=take_turn, args=[request], daemon=True).start()
        case "session/cancel":
            cancelled.set()
        case None:
            answers.put(request.get("result"))
