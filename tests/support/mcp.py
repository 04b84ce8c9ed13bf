"""A real MCP server that keeps notes in memory."""

import shutil
import sys
from contextlib import contextmanager

from tests.support import programs
from tests.support.api import Run, runbook, step
from tests.support.paths import DATA
from tests.support.server import free_port, processes_with
from tests.support.waiting import until

GONE = "state from earlier calls is gone"
SHOW = step("notes_show")
_SAFE = ("show", "read", "write_unasked")
_WRITING = ("add", "write", "fetch", "hang", "crash")


def note(text):
    return step("notes_add", text=text)


def again(run, *steps):
    """Start another run in the same conversation."""
    body = {"conversation": run.conversation, "runbook": runbook(*steps)}
    return Run(run.api, run.api.post("runs/", body, 202))


def last(run):
    """What the server answered in the last call, and what Helix added."""
    output, _, remark = run.output.partition("\n[")
    return {"output": output, "remark": remark}


class Notes:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        script = shutil.copy(DATA / "stateful_mcp_server.py", folder)
        self.command = [sys.executable, script, str(folder)]
        self.require("the-right-token")

    def require(self, token):
        (self.folder / "token").write_text(token)

    def add_to(self, ws, **fields):
        where = {} if "url" in fields else {"command": self.command}
        added = ws.api.post("mcp-servers/", {"name": "notes", **where, **fields}, 201)
        self.route = f"mcp-servers/{added['id']}/"
        risks = dict.fromkeys(_SAFE, "safe") | dict.fromkeys(_WRITING, "write")
        ws.set(tool_risks={f"notes_{name}": risk for name, risk in risks.items()})

    @contextmanager
    def over_http(self):
        with programs.daemon([*self.command, str(self.port)], programs.listening(self.port)):
            yield {"url": self.url, "variables": {"Authorization": "Bearer the-right-token"}}

    @property
    def processes(self):
        return processes_with(self.command[1])

    def ends(self):
        until(lambda: not self.processes, lambda: self.processes)
