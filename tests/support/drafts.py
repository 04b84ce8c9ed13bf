"""What the tests of drafts share."""

from django.conf import settings

from tests.support.api import sh
from tests.support.model import done, finish, plan, task, use
from tests.support.waiting import until

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def in_draft(ws, *commands, autonomy="full"):
    """Start a runbook of these commands in a draft."""
    return ws.run(*map(sh, commands), draft=True, autonomy=autonomy)


def work(*commands, name="work", **fields):
    """A model's reply that plans one task, runs the commands, and finishes."""
    calls = [use("shell", command=command) for command in commands]
    return [plan(task(name, **fields)), *calls, done(name), finish()]


def changed(shown):
    """What a card or a draft lists."""
    return {file["path"]: file["change"] for file in shown["changes"]}


def copies():
    return list((settings.HELIX_HOME / "drafts").glob("*"))


def no_copy_is_left():
    return until(lambda: not copies(), lambda: f"no copies, but there are {copies()}")
