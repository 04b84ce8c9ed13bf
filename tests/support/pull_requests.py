"""What the tests of pull requests share."""

from tests.support.api import Run, runbook, sh
from tests.support.gitea import changed_lines

EDIT = "sed -i 's/^line 10$/agent/' a.txt"


def offer_on(card):
    return card["detail"]["review"]["pull_request"]


def shown_by(card):
    """The lines that a review's diff adds and removes."""
    return [line for file in card["changes"] for line in changed_lines(file["diff"])]


def push(run, **fields):
    return run.end_review("pull_request", **fields).completes(120)


def setback_of(run, **fields):
    """Choose a pull request that does not go through, and return what the next review says."""
    run.end_review("pull_request", **fields).rests("waiting", 120)
    return run.review()["detail"]["review"]["setback"]


def go_on(run, *commands):
    """Start the conversation's next run."""
    body = {"conversation": run.conversation, "runbook": runbook(*map(sh, commands))}
    return Run(run.api, run.api.post("runs/", body, 202))
