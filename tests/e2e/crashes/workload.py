"""Runs with effects that can be counted, an operator who decides their cards, and the verdict."""

import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import HTTPServer

import httpx

from tests.support.api import runbook, sh, step
from tests.support.http import Handler, serving
from tests.support.waiting import until


class Away(Exception):
    pass


def all_approved(events):
    """By the committed record. Each of the tools that ask is used in one task."""
    approved = {"wait"}
    for kind, data in ((event["type"], event["data"]) for event in events):
        if kind == "approval.decided" and data["choice"] == "approve":
            approved.add(data["tool"])
        ran = kind == "call.status" and data["status"] in ("succeeded", "in_doubt")
        if ran and data["tool"] not in approved:
            return False
    return True


def stages_hit(events):
    """What a run had last recorded, each time that it lost its driver."""
    stage = "its start"
    for kind, data in ((event["type"], event["data"]) for event in events):
        if kind == "call.status":
            stage = f"{data['tool']} {data['status']}"
        elif kind in ("draft.entered", "approval.decided"):
            stage = kind
        elif data.get("reason") == "Its worker stopped.":
            yield stage


class Workload:
    """Every seventh run has its request rejected, and is cancelled."""

    name = "in place"
    options = {}  # for starting a run
    pause = 0.2  # between the operator's looks at the runs

    def __init__(self, servers, folder, at_once=4):
        self.servers, self.folder, self.at_once = servers, folder, at_once
        self.runs, self.ended = {}, {}  # by number: ids, and final states
        self.calls = {}  # by number: how many it has made
        self.hits, self.approved, self.faults = Counter(), set(), []
        self.cards, self.questions, self.stages = Counter(), Counter(), Counter()
        self.feeding, self.over = True, threading.Event()
        self.may_judge = threading.Lock()  # whether an effect happened; not while one is frozen

    @contextmanager
    def running(self):
        workload = self

        class Outside(Handler):
            def do_POST(self):
                number = int(self.path[1:])
                workload.hits[number] += 1
                if (number, "http_request") not in workload.approved:
                    workload.faults.append(f"Run {number} had an effect without its approval.")
                self.answer(200, b"done")

            def do_GET(self):
                self.answer(200, str(workload.hits[int(self.path[1:])]).encode())

        # One request at a time, so that a question comes after any effect that is on its way.
        with serving(Outside, HTTPServer) as self.url:
            grants = ["shell", "http_request", "wait", "write_file"]
            self.ws = self.servers[0].api.workspace(self.folder, grants=grants, hosts=["127.0.0.1"])
            self.set_up()
            operator = threading.Thread(target=self.operate, daemon=True)
            operator.start()
            try:
                yield self
            finally:
                self.over.set()
                operator.join()

    @property
    def progress(self):
        return sum(self.calls.copy().values()) + len(self.ended)

    def set_up(self):
        """Whatever else its workspace needs."""

    def ask(self, method, route, body=None, **options):
        for server in self.servers:
            with suppress(httpx.TransportError):
                answer = server.http.request(
                    method, f"/api/v1/{route}", json=body, timeout=2, **options
                )
                if answer.status_code == 500:
                    self.faults.append(f"{method} {route} answered 500.")
                if answer.status_code < 500:
                    return answer.json()
        raise Away

    def operate(self):
        try:
            while not self.over.wait(self.pause):
                with suppress(Away):
                    self.start_more()
                    for number in set(self.runs) - set(self.ended):
                        self.look_at(number)
        except Exception as error:
            self.faults.append(f"The operator failed: {error!r}")

    def start_more(self):
        """One whose answer was lost is sent again with the same key, even at the end."""
        begun = (self.folder / str(len(self.runs))).exists()
        if begun or (self.feeding and len(self.runs) - len(self.ended) < self.at_once):
            n = len(self.runs)
            (self.folder / str(n)).mkdir(exist_ok=True)
            body = {"workspace": self.ws.id, **self.job(n), **self.options}
            key = {"Idempotency-Key": f"{self.ws.id}-{n}"}
            self.runs[n] = self.ask("POST", "runs/", body, headers=key)["id"]

    def job(self, n):
        return {"runbook": runbook(*self.steps(n))}

    def steps(self, n):
        return [
            sh(f"echo once | tee -a {n}/a {n}/b {n}/c"),
            step("http_request", method="POST", url=f"{self.url}/{n}", retries=3),
            step("wait", seconds=0.05),
            step("write_file", path=f"{n}/done", content="done"),
        ]

    def decide(self, card, number):
        body = {"digest": card["digest"], "comment": "Go on.", **self.answer_to(card, number)}
        route = f"approvals/{card['id']}/decision/"
        if body["choice"]:
            self.cards[card["kind"]] += "id" in self.ask("POST", route, body)

    def answer_to(self, card, number):
        return {"choice": self.choice_on(card, number)}

    def choice_on(self, card, number):
        if card["kind"] == "in_doubt":
            if self.may_judge.locked():
                return None
            if card["tool"] == "shell":  # with no sandbox it is irreversible too
                return "happened" if (self.folder / str(number) / "a").exists() else "retry"
            asked = self.servers[0].http.get(f"{self.url}/{number}", timeout=60)
            return "happened" if int(asked.text) else "retry"
        if card["kind"] != "call":
            if "error of its own" in card["reasons"][0] and "No space" not in card["reasons"][0]:
                self.faults.append(card["reasons"][0])
            if card["kind"] == "plan":
                return "step_by_step"
            self.questions[card["reasons"][0].splitlines()[0][:120]] += 1
            return "answer"
        if card["tool"] == "http_request" and number % 7 == 6:
            return "reject"
        written = self.folder / str(number) / ("a" if card["tool"] == "shell" else "done")
        if (number, card["tool"]) not in self.approved and written.exists():
            self.faults.append(f"Run {number} wrote {written.name} without its approval.")
        self.approved.add((number, card["tool"]))
        return "approve"

    def look_at(self, number):
        run = self.runs[number]
        seen = self.ask("GET", f"runs/{run}/")
        status, self.calls[number] = seen["status"], seen["usage"]["tool_calls"]
        if status == "waiting":
            for card in self.ask("GET", f"approvals/?run={run}&status=pending")["results"]:
                self.decide(card, number)
        elif status == "paused":
            self.ask("POST", f"runs/{run}/cancel/")
        elif status in ("completed", "failed", "cancelled"):
            self.ended[number] = status

    def wait_for_the_end(self, timeout):
        self.feeding = False
        with suppress(AssertionError):
            until(lambda: not (self.folder / str(len(self.ended))).exists(), timeout=timeout)

    def finish(self, timeout=90):
        """Gives all that went wrong."""
        self.wait_for_the_end(timeout)
        api = self.servers[0].healthy().api
        stored = {run["id"] for run in api.all(f"runs/?workspace={self.ws.id}")}
        if stored != set(self.runs.values()):
            self.faults.append("There are other runs than were started.")
        for number, run_id in self.runs.items():
            events = api.all(f"runs/{run_id}/events/")
            self.stages.update(stages_hit(events))
            numbered = [event["seq"] for event in events] == list(range(1, len(events) + 1))
            checks = {**self.checks_on(number, events), "has a gap in its events": numbered}
            broken = [what for what, holds in checks.items() if not holds]
            self.faults += [f"Run {number} ({run_id}) {what}." for what in broken]
        return self.faults

    def checks_on(self, number, events):
        """Each fault that a run could have, and whether it is free of it."""
        rejected = number % 7 == 6
        files = dict.fromkeys("abc", "once\n") | ({} if rejected else {"done": "done"})
        return {
            "was lost": self.ended.get(number) == ("cancelled" if rejected else "completed"),
            "repeated an effect": self.hits[number] <= 1,
            "lacks its effect": rejected or self.hits[number],
            "has wrong files": self.files_of(number) == files,
            "made a call that nobody approved": all_approved(events),
        }

    def files_of(self, number):
        return {path.name: path.read_text() for path in (self.folder / str(number)).iterdir()}
