"""Runs in drafts that have a program of their own: a background process, or a hosted agent.

Such a program adds a line to a file whenever it works, and never ends by itself. Its command line
names the workspace's folder, so that it can be found on the machine.
"""

import re
from contextlib import suppress

from tests.e2e.crashes.draft_workload import DraftWorkload
from tests.support import hosted
from tests.support.api import sh, step
from tests.support.server import processes_with
from tests.support.waiting import until

LISTEN = "import socket, time; s = socket.create_server(('127.0.0.1', 8000)); time.sleep(1e6)"
# The lock is on the draft's own folder, and is held for as long as the program lives.
ALONE = "exec 9<. && flock -n 9 || touch doubled"


def process_events(events):
    return [event["data"] for event in events if event["type"] == "process"]


def most_at_once(events):
    running, most = set(), 0
    for process in process_events(events):
        (running.add if process["status"] == "running" else running.discard)(process["call"])
        most = max(most, len(running))
    return most


class WithAProgram(DraftWorkload):
    log = ""  # the name of the file that the program adds to

    def set_up(self):
        self.marker = f"program-of-{self.folder}"
        self.logs = {}  # by number: that file in the draft, as it was at the review

    def review(self, card, number):
        for log in (self.servers[0].home / "drafts").glob(f"*/tree/{number}/{self.log}"):
            if number not in self.approved:
                self.logs[number] = log.read_text()
            if (log.parents[1] / "doubled").exists():
                self.faults.append(f"Run {number} had two programs at once.")
        return super().review(card, number)

    def finish(self, timeout=90):
        self.wait_for_the_end(timeout)
        with suppress(AssertionError):
            until(lambda: not processes_with(self.marker))
        self.faults += [f"{each} outlived its draft." for each in processes_with(self.marker)]
        return super().finish(timeout=0)

    def checks_on(self, number, events):
        def last_statuses():
            latest = self.servers[0].api.all(f"runs/{self.runs[number]}/events/")
            return {each["call"]: each["status"] for each in process_events(latest)}.values()

        with suppress(AssertionError):
            until(lambda: "running" not in last_statuses(), timeout=10)
        return super().checks_on(number, events) | {
            "was shown two programs at once": most_at_once(events) <= 1,
            "has a program that is still shown as running": "running" not in last_statuses(),
        }


class ProcessWorkload(WithAProgram):
    """Every second run stops its process. The others leave that to the end of their draft."""

    name, log = "processes", "starts"

    def steps(self, n):
        serve = f'python3 -I -S -c "{LISTEN}" {self.marker}'
        start = f"{ALONE}; mkdir -p {n}; echo started >> {n}/starts; {serve}"
        stop = [step("process", name="web", action="stop", retries=5)] if n % 2 else []
        return [sh(start, background="web", retries=5), *super().steps(n), *stop]

    def files_made_by(self, number):
        log = {"starts": self.logs[number]} if number in self.logs else {}
        return super().files_made_by(number) | log

    def checks_on(self, number, events):
        starts, shown = self.logs.get(number, "").count("\n"), process_events(events)
        listened = {each["call"] for each in shown if "8000" in each["summary"]}
        return super().checks_on(number, events) | {
            "started a process silently": starts <= len({each["call"] for each in shown}),
            "lost what its process wrote": starts >= len(listened),
            "had no process": shown,
        }


class AgentWorkload(WithAProgram):
    """Every second run is sent back once. A turn that is cut off is taken again, with new lines."""

    name, log = "hosted agents", "lines"
    commits = 1

    def set_up(self):
        super().set_up()
        number = "n=$(grep -o 'Job [0-9]*' ~/prompts.json | head -1 | cut -c5-)"
        add = f"{number}; mkdir -p $n; l=line-$(date +%s%N); echo $l >> $n/lines && echo $l"
        turn = [hosted.report(add), hosted.THINK, hosted.quietly(add), hosted.ask(add)]
        alone = ["sh", "-c", f'{ALONE}; exec "$@"', self.marker]
        _, *arguments = hosted.command_of([*turn, hosted.say("Done.")])
        command = [*alone, "python3", *arguments]
        agent = {"name": "own", "command": command, "model": "openai:scripted"}
        self.ws.api.post(f"workspaces/{self.ws.id}/agents/", agent, 201)

    def job(self, n):
        return {"goal": f"Job {n} is to add lines.", "agent": "own"}

    def review(self, card, number):
        reviews = self.ask("GET", f"approvals/?run={card['run']}")["results"]
        if number % 2 and [each["kind"] for each in reviews].count("review") == 1:
            return {"choice": "revise"}
        return super().review(card, number)

    def files_made_by(self, number):
        return {"lines": self.logs.get(number)}

    def checks_on(self, number, events):
        lines = self.logs.get(number, "").split()
        calls = self.servers[0].api.all(f"runs/{self.runs[number]}/calls/")
        reported = re.findall(r"line-\d+", str([c for c in calls if c["kind"] == "reported"]))
        starts = {each["call"] for each in process_events(events)}
        turns = 2 if number % 2 else 1
        return super().checks_on(number, events) | {
            "lost a change": reported and set(reported) <= set(lines),
            "made a change twice": len(lines) == len(set(lines)),
            "did not finish a turn": len(lines) >= 3 * turns,
            "took a turn again for no reason": len(lines) <= 3 * (turns + len(starts) - 1),
        }
