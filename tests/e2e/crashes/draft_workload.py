"""Runs in drafts of one repository, which are merged, branched and discarded in turn."""

import subprocess
from contextlib import contextmanager

from tests.e2e.crashes.workload import Workload
from tests.support.api import sh

ENDINGS = {"approve": "merged", "branch": "branched", "discard": "discarded"}


def ending_of(number):
    return list(ENDINGS)[number % len(ENDINGS)]


class DraftWorkload(Workload):
    name = "drafts"
    commits = 2  # on a branch: the run's own, and one for the rest
    options = {"draft": True, "autonomy": "full"}

    @contextmanager
    def running(self):
        self.git("init", "-q", "-b", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "First")
        with super().running():
            yield self

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True).stdout

    def steps(self, n):
        return [
            sh(f"mkdir -p {n}; echo once | tee -a {n}/a {n}/b; git add {n}/a; git commit -m {n}")
        ]

    def answer_to(self, card, number):
        if number not in self.approved and self.files_of(number):
            self.faults.append(f"Run {number} changed the folder before its review.")
        if card["kind"] == "in_doubt":
            self.faults.append(f"Run {number} was in doubt about {card['tool']} in its draft.")
        if card["kind"] != "review":
            return super().answer_to(card, number)
        return self.review(card, number)

    def review(self, card, number):
        self.approved.add(number)
        named = {"branch": f"run/{number}"} if ending_of(number) == "branch" else {}
        return {"choice": ending_of(number), **named}

    def finish(self, timeout=90):
        super().finish(timeout)
        if strays := [path.name for path in self.folder.iterdir() if path.is_file()]:
            self.faults.append(f"The folder has files that no run should make: {strays}")
        if damage := self.git("fsck", "--strict", "--no-dangling"):
            self.faults.append(damage)
        return self.faults

    def files_made_by(self, number):
        return dict.fromkeys("ab", "once\n")

    def checks_on(self, number, events):
        ending, files = ending_of(number), self.files_made_by(number)
        status = "cancelled" if ending == "discard" else "completed"
        on_the_branch = {name: self.git("show", f"run/{number}:{number}/{name}") for name in files}
        commits = self.git("rev-list", f"main..run/{number}").split()
        closed = [event["data"]["status"] for event in events if event["type"] == "draft.closed"]
        return {
            "was lost": self.ended.get(number) == status,
            "has wrong files": self.files_of(number) == (files if ending == "approve" else {}),
            "has a wrong branch": (len(commits), on_the_branch) == (self.commits, files)
            if ending == "branch"
            else not commits,
            "did not have one draft": [e["type"] for e in events].count("draft.entered") == 1,
            "did not end its draft once": closed == [ENDINGS[ending]],
        }
