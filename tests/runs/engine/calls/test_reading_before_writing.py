"""A model has to have seen what it replaces."""

import pytest

from tests.support.api import step
from tests.support.model import plan, use

ASK = use("helix_ask", question="What now?")
READ = use("read_file", path="f.txt")
WRITE = use("write_file", path="f.txt", content="new\n")
LONG = "".join(f"{number}\n" for number in range(3000))


@pytest.fixture
def attempt(ws, model):
    """Gives the last call of a model that makes these replies."""

    def run(*replies):
        model.script(plan("work"), *replies, ASK)
        started = ws.start(goal="Go", autonomy="full")
        started.card("question")
        return started.calls[-1]

    return run


@pytest.mark.parametrize(
    ("text", "replies"),
    [
        ("old\n", [WRITE]),
        ("old\n", [[READ, WRITE]]),
        (LONG, [READ, WRITE]),
        ("same\n" * 3000, [READ, WRITE]),
        (LONG, [use("shell", command="head f.txt"), WRITE]),
        (("long " * 30 + "\n") * 1500, [READ, WRITE]),
        ("old\n", [use("edit_file", path="f.txt", old="old", new="odd"), WRITE]),
    ],
    ids=["unread", "same reply", "partly", "repetitive", "head", "result cut", "only edited"],
)
def test_a_file_that_the_model_has_not_seen_whole_is_not_replaced(ws, attempt, text, replies):
    ws.write("f.txt", text)
    last = attempt(*replies)
    assert last["status"] == "failed"
    assert "have not seen all of it" in last["observations"][0]["output"]
    assert ws.read("f.txt") != "new\n"


@pytest.mark.parametrize(
    ("text", "replies"),
    [
        (None, [WRITE]),
        ("", [WRITE]),
        ("old\r\n", [use("read_file", path="./f.txt"), WRITE]),
        (LONG, [READ, use("read_file", path="f.txt", offset=2001), WRITE]),
        ("old", [use("shell", command="cat f.txt"), WRITE]),
        ("old\n", [READ, [use("write_file", path="f.txt", content="first\n"), WRITE]]),
        ("old\n", [READ, use("edit_file", path="f.txt", old="old", new="odd"), WRITE]),
    ],
    ids=["new", "empty", "CRLF", "in two reads", "cat", "own version", "own edit"],
)
def test_a_file_that_the_model_knows_is_replaced(ws, attempt, text, replies):
    if text is not None:
        ws.write("f.txt", text)
    assert attempt(*replies)["status"] == "succeeded"
    assert ws.read("f.txt") == "new\n"


@pytest.mark.parametrize("theirs", ["one\ntwo\nthree\n", "one\n", "two\none\n"])
def test_an_edit_that_a_person_made_after_the_read_is_not_lost(ws, attempt, theirs):
    ws.write("f.txt", "one\ntwo\n")
    last = attempt(READ, lambda _: ws.write("f.txt", theirs) and WRITE)
    assert last["status"] == "failed"
    assert ws.read("f.txt") == theirs


def test_a_runbook_replaces_a_file_without_reading_it(ws):
    ws.write("f.txt", "old\n")
    ws.run(step("write_file", path="f.txt", content="new\n"), autonomy="full").completes()
    assert ws.read("f.txt") == "new\n"


def test_a_persons_edit_of_the_call_is_not_refused(ws, model):
    ws.write("other.txt", "old\n")
    model.script(plan("work"), WRITE, ASK)
    run = ws.start(goal="Go").choose("edit", args={"path": "other.txt", "content": "theirs\n"})
    run.approve().card("question")
    assert ws.read("other.txt") == "theirs\n"
