"""A client of the public API, the same for a server in this process and for a real one."""

from pathlib import Path

import yaml

from tests.support.waiting import until

AT_REST = ("waiting", "paused", "completed", "failed", "cancelled")


def step(tool, id=None, **fields):
    """A runbook task. Fields that are not a task's own are the tool's arguments."""
    own = {k: fields.pop(k) for k in ("check", "retries", "needs", "on_failure") if k in fields}
    return {**({"id": id} if id else {}), "tool": tool, "args": fields, **own}


def sh(command, **fields):
    return step("shell", command=command, **fields)


def runbook(*steps, **fields):
    tasks = [{"id": f"t{index}", **each} for index, each in enumerate(steps, 1)]
    return yaml.safe_dump({**fields, "tasks": tasks}, sort_keys=False)


class Api:
    def __init__(self, http):
        self.http = http

    def send(self, method, route, expect, body=None, **options):
        response = self.http.request(method, f"/api/v1/{route}", json=body, **options)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def get(self, route, expect=200):
        return self.send("GET", route, expect)

    def post(self, route, body=None, expect=200, **options):
        return self.send("POST", route, expect, body, **options)

    def patch(self, route, body, expect=200):
        return self.send("PATCH", route, expect, body)

    def delete(self, route, expect=204):
        return self.send("DELETE", route, expect)

    def all(self, route):
        page = self.get(route)
        results = page["results"]
        while page["next"]:
            page = self.http.get(page["next"]).json()
            results += page["results"]
        return results

    def status_of(self, run_id):
        return self.get(f"runs/{run_id}/")["status"]

    def workspace(self, path, **fields):
        made = self.post("workspaces/", {"name": path.name, "path": str(path), **fields}, 201)
        return Workspace(self, made["id"], path)

    def workspace_of_its_own(self):
        made = self.post("workspaces/", {"name": "own"}, 201)
        return Workspace(self, made["id"], Path(made["path"]))


class Workspace:
    def __init__(self, api, id, root):
        self.api, self.id, self.root = api, id, root

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def set(self, **fields):
        self.api.patch(f"workspaces/{self.id}/", fields)

    def rule(self, ruling, tool="shell", expect=201, **fields):
        body = {"ruling": ruling, "tool": tool, **fields}
        return self.api.post(f"workspaces/{self.id}/rules/", body, expect)

    def connect(self, name, expect=201, **fields):
        return self.api.post(f"workspaces/{self.id}/connections/", {"name": name, **fields}, expect)

    def attach(self, name, data, expect=201):
        route = f"workspaces/{self.id}/attachments/"
        return self.api.post(route, expect=expect, files={"file": (name, data)})

    def grant(self, *tools):
        self.set(grants=[*self.api.get(f"workspaces/{self.id}/")["grants"], *tools])

    def seen_by(self, api):
        return Workspace(api, self.id, self.root)

    def start(self, autonomy="semi", threshold="write", draft=False, **body):
        level = {"workspace": self.id, "autonomy": autonomy, "threshold": threshold}
        if draft:
            level["draft"] = True
        conversation = self.api.post("conversations/", level, 201)["id"]
        return Run(self.api, self.api.post("runs/", {"conversation": conversation, **body}, 202))

    def run(self, *steps, **options):
        return self.start(runbook=runbook(*steps), **options)

    def check(self, tool, autonomy="semi", **args):
        body = {"workspace": self.id, "autonomy": autonomy, "tool": tool, "args": args}
        return self.api.post("policy/check/", body)


class Run:
    def __init__(self, api, data):
        self.api, self.id, self.conversation = api, data["id"], data["conversation"]

    def seen_by(self, api):
        return Run(api, {"id": self.id, "conversation": self.conversation})

    @property
    def data(self):
        return self.api.get(f"runs/{self.id}/")

    @property
    def status(self):
        return self.data["status"]

    @property
    def tasks(self):
        return {task["id"]: task["status"] for task in self.data["tasks"]}

    @property
    def calls(self):
        return self.api.all(f"runs/{self.id}/calls/")

    @property
    def statuses(self):
        return [call["status"] for call in self.calls]

    @property
    def output(self):
        """Of the last call that has one."""
        return [seen["output"] for call in self.calls for seen in call["observations"]][-1]

    @property
    def events(self):
        return self.api.all(f"runs/{self.id}/events/")

    @property
    def cards(self):
        return self.api.all(f"approvals/?run={self.id}")

    def story(self):
        cards = [(card["kind"], card["status"], card["reasons"]) for card in self.cards]
        calls = [(c["tool"], c["status"], c["observations"]) for c in self.calls[-5:]]
        return f"{self.status}, {self.data['result']}; cards: {cards}; calls: {calls}"

    def _wait_for(self, statuses, timeout):
        def look():
            return (now := self.api.status_of(self.id)) in statuses and now

        return until(look, lambda: f"{statuses}; it is {self.story()}", timeout)

    def reaches(self, status, timeout=30):
        self._wait_for([status], timeout)
        return self

    def stands_still(self, timeout=30):
        """Gives the state in which it does."""
        return self._wait_for(AT_REST, timeout)

    def rests(self, status, timeout=30):
        """Wait until the run stands still, which must be in this state."""
        assert self._wait_for(AT_REST, timeout) == status, self.story()
        return self

    def completes(self, timeout=30):
        return self.rests("completed", timeout)

    def card(self, kind="call"):
        """The open card. On the way to another kind, a plan is taken step by step."""
        self.rests("waiting")
        (card,) = self.api.all(f"approvals/?run={self.id}&status=pending")
        if card["kind"] == "plan" != kind:
            self.decide(card, "step_by_step")
            return self.card(kind)
        assert card["kind"] == kind, card
        return card

    def decide(self, card, choice, expect=200, **fields):
        body = {"choice": choice, "digest": card["digest"], **fields}
        return self.api.post(f"approvals/{card['id']}/decision/", body, expect)

    def choose(self, choice, kind="call", **fields):
        self.decide(self.card(kind), choice, **fields)
        return self

    def approve_all(self, timeout=120):
        """Gives the cards that it took to complete the run."""
        while self._wait_for(AT_REST, timeout) == "waiting":
            self.decide(self.api.all(f"approvals/?run={self.id}&status=pending")[0], "approve")
        return self.completes().cards

    def approve(self):
        return self.choose("approve")

    def do(self, action, body=None, expect=200):
        return self.api.post(f"runs/{self.id}/{action}/", body, expect)

    def say(self, text, **more):
        route = f"conversations/{self.conversation}/messages/"
        return Run(self.api, self.api.post(route, {"text": text, **more}, 202))

    def review(self):
        """The open review. On the way to it, a plan is approved whole."""
        self.rests("waiting")
        (card,) = self.api.all(f"approvals/?run={self.id}&status=pending")
        if card["kind"] == "plan":
            self.decide(card, "approve")
            return self.review()
        assert card["kind"] == "review", card
        return card

    def end_review(self, choice, **fields):
        self.decide(self.review(), choice, **fields)
        return self

    def draft(self, expect=200):
        return self.api.get(f"conversations/{self.conversation}/draft/", expect)

    def ask_for_review(self):
        route = f"conversations/{self.conversation}/draft/review/"
        return Run(self.api, self.api.post(route, expect=202))

    def set_level(self, **level):
        self.api.patch(f"conversations/{self.conversation}/", level)

    def is_running_a_call(self):
        until(lambda: "running" in self.statuses, lambda: f"a running call; {self.story()}")
        return self
