"""Setting up and starting the tests' own ACP agent."""

import json
import os
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("acp_agent.py")
# Its actions, of which a turn is a list.
THINK, ECHO = ["think"], ["echo"]


def say(text):
    return ["say", text]


def quietly(command):
    return ["quietly", command]


def report(command):
    return ["report", command]


def ask(command):
    return ["ask", command]


def until_there_is(name):
    return f"until [ -e {name} ]; do sleep 0.05; done"


def command_of(*turns, loads=True):
    script = json.dumps({"turns": turns, "loads": loads})
    return [os.path.realpath(sys.executable), "-I", "-S", str(PROGRAM), script]


def add_agent(ws, *turns, name="own", loads=True):
    body = {"name": name, "command": command_of(*turns, loads=loads), "model": "openai:scripted"}
    return ws.api.post(f"workspaces/{ws.id}/agents/", body, 201)


def start(ws, *turns, loads=True, goal="Do the job.", **options):
    add_agent(ws, *turns, loads=loads)
    return ws.start(goal=goal, agent="own", draft=True, **options)


def said(run):
    """All that the agent has said, in order."""
    messages = (event["data"] for event in run.events if event["type"] == "message")
    return [each["text"] for each in messages if each["role"] == "assistant"]


def of_kind(run, kind):
    return [call for call in run.calls if call["kind"] == kind]
