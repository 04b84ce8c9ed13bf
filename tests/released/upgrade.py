"""Bringing a release's data under today's code, in the two ways that an admin can."""

import json
from datetime import UTC, datetime
from unittest.mock import ANY

from tests.released.clients import TokenApi, proxy_settings
from tests.released.release import ORIGIN, count_rows, sql
from tests.support.api import Run, Workspace

FINISHED = ("completed", "failed", "cancelled")
AT_WORK = ("queued", "running", "sleeping")


class Upgrade:
    """A running server on a release's data, and what it held before any test changed it."""

    def __init__(self, release, server, model, inbox, *, restored):
        self.release, self.facts, self.restored = release, release.facts, restored
        self.server, self.api, self.model, self.inbox = server, server.api, model, inbox
        self.folder = server.home.parent

    def start(self):
        server = self.server
        server.env |= proxy_settings(self.inbox)
        server.http.headers["Authorization"] = f"Bearer {self.facts['tokens']['ada']}"
        self.release.unpack("project", self.folder)
        if self.restored:
            server.helix("restore", str(self.release.backup))
        else:
            self.release.unpack("home", self.folder)
            self._move_workspace("shop")  # a restore does this by itself
        self._move_workspace("project")
        sql(server, "UPDATE runs_savedmodel SET base_url = %s", self.model.url)
        self._queue_the_old_task()
        server.start()
        self.rows = count_rows(server, self.facts["rows"])
        self.answers = {route: self.api.get(route) for route in self.release.snapshot("answers")}
        self.replays = {route: self.api.get(route) for route in self.release.snapshot("replays")}
        return self

    def _move_workspace(self, name):
        statement = "UPDATE runs_workspace SET path = replace(path, %s, %s) WHERE id = %s"
        sql(self.server, statement, str(ORIGIN), str(self.folder), self.facts["workspaces"][name])

    def _queue_the_old_task(self):
        """A backup leaves the queue out, and the row in the data folder grows older every day.

        This copy is free to be taken, as after an upgrade that follows a kill within seconds.
        """
        task = self.facts["queued_task"]
        statement = "INSERT INTO django_q_ormq (key, payload, lock) VALUES (%s, %s, %s)"
        sql(self.server, statement, task["key"], task["payload"], self.moment(datetime.now(UTC)))

    def moment(self, time):
        """A time in UTC, as Django stores it in this database."""
        on_postgres = self.server.env.get("HELIX_DATABASE_URL")
        return time if on_postgres else f"{time:%Y-%m-%d %H:%M:%S}"

    def run(self, name):
        return Run(self.api, self.api.get(f"runs/{self.facts['runs'][name]}/"))

    def workspace(self, name):
        id = self.facts["workspaces"][name]
        root = (
            self.folder / "project" if name == "project" else self.server.home / "workspaces" / id
        )
        return Workspace(self.api, id, root)

    def api_of(self, holder):
        return TokenApi(self.server, self.facts["tokens"][holder])

    def released_card(self, name):
        """The run's open card as the release showed it, with the digest of that time."""
        cards = self.release.snapshot("answers")["approvals/"]["results"]
        run_id = self.facts["runs"][name]
        (card,) = [each for each in cards if each["run"] == run_id and each["status"] == "pending"]
        return card

    def decide(self, name, choice, *, by="ada", **fields):
        run = self.run(name)
        run.seen_by(self.api_of(by)).decide(self.released_card(name), choice, **fields)
        return run

    def expected_answers(self):
        """What the release answered, but for new places, hidden values and a restore's marks."""
        answers = self.release.snapshot("answers")
        for workspace in _copies(answers, "workspaces"):
            workspace["path"] = workspace["path"].replace(str(ORIGIN), str(self.folder))
        _hide_unmarked_value(answers)
        if self.restored:
            _mark_as_restored(answers)
        return answers

    def expected_rows(self):
        rows = dict(self.facts["rows"])
        if self.restored:
            runs = self.release.snapshot("answers")["runs/"]["results"]
            entry_in_the_ledger = 1
            rows["runs_event"] += entry_in_the_ledger + sum(len(_restore_events(r)) for r in runs)
        return rows

    def audit_trail(self):
        lines = self.server.helix("audit", "export").stdout.splitlines()
        return [json.loads(line) for line in lines]


def _copies(answers, kind):
    """Each object is there twice: in its list, and under its own route."""
    listed = answers[f"{kind}/"]["results"]
    return [*listed, *(answers[f"{kind}/{item['id']}/"] for item in listed)]


def _hide_unmarked_value(answers):
    """A release showed any value that looked harmless, and so also passwords such as `sunshine`."""
    for route, answer in answers.items():
        for connection in answer["results"] if route.endswith("/connections/") else ():
            if "WAREHOUSE_NAME" in connection["variables"]:
                connection["variables"]["WAREHOUSE_NAME"] = "(stored)"


def _restore_events(run):
    """A restore puts a warning on each unfinished run, and pauses those that were at work."""
    events = [] if run["status"] in FINISHED else [{"type": "warning"}]
    if run["status"] in AT_WORK:
        events.append({"type": "run.status", "data": {"status": "paused"}})
    return events


def _mark_as_restored(answers):
    for run in answers["runs/"]["results"]:
        answers[f"runs/{run['id']}/events/"]["results"] += _restore_events(run)
    for run in _copies(answers, "runs"):
        run["seq"] += len(_restore_events(run))
        if run["status"] not in FINISHED:
            run["warnings"].append(ANY)
        if run["status"] in AT_WORK:
            run["status"] = "paused"
    for card in _copies(answers, "approvals"):
        if card["status"] == "pending":
            card["notes"].append(ANY)


def differences(old, new, place=""):
    """Where `new` does not have the value that `old` has. Its objects may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{place} {name} is gone" for name in old if name not in new]
        parts = [(name, old[name], new[name]) for name in old if name in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        found, parts = [], zip(range(len(old)), old, new, strict=True)
    else:
        return [] if old == new else [f"{place} was {old!r}, and is {new!r}"]
    for name, was, now in parts:
        found += differences(was, now, f"{place} {name}".strip())
    return found
