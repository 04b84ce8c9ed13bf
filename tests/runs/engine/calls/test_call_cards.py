"""Cards on single calls."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import sh, step
from tests.support.model import done, finish, plan, use

pytestmark = pytest.mark.usefixtures("sandbox")


def write(path, content="x\n"):
    return step("write_file", path=path, content=content)


def test_a_gated_append_happens_once_and_only_after_approval(ws):
    ws.write("log.txt", "first\n")
    run = ws.run(sh("echo second >> log.txt"))
    (change,) = run.card()["changes"]
    assert (change["path"], change["change"]) == ("log.txt", "modified")
    assert change["diff"].endswith("@@ -1,1 +1,2 @@\n first\n+second\n")
    assert ws.read("log.txt") == "first\n"
    run.approve().completes()
    assert ws.read("log.txt") == "first\nsecond\n"


def test_of_simultaneous_decisions_one_wins(ws):
    run = ws.run(sh("echo 1 >> log"), sh("echo 2 >> log"))
    card = run.card()

    def decide(_):
        body = {"choice": "approve", "digest": card["digest"]}
        return ws.api.http.post(f"/api/v1/approvals/{card['id']}/decision/", json=body)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(decide, range(6)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409, 409, 409]
    assert all("ada chose approve" in a.text for a in answers if a.status_code == 409)

    following = run.card()
    assert decide(0).status_code == 409
    assert run.card() == following
    assert ws.read("log") == "1\n"


def test_each_call_of_one_reply_has_its_own_card(ws, model):
    both = [use("write_file", path=name, content=name) for name in "ab"]
    model.script(plan("work"), both, [done("work"), finish()])
    run = ws.start(goal="Write two files")
    assert run.card()["args"]["path"] == "a"
    assert run.approve().card()["args"]["path"] == "b"
    run.choose("revise", comment="One is enough").completes()
    assert [(ws / name).exists() for name in "ab"] == [True, False]
    wrote, refused = model.requests[2].results[-2:]
    assert "Wrote a" in wrote
    assert "One is enough" in refused


def test_after_a_rejection_the_rest_of_the_reply_is_not_run(ws, model):
    model.script(plan("work"), [use("write_file", path=name, content=name) for name in "ab"])
    run = ws.start(goal="Write").choose("reject", comment="Not there").rests("paused")
    assert run.statuses == ["rejected", "cancelled"]
    model.script(use("helix_ask", question="Where?"))
    run.say("Think again").card("question")
    assert "Not there" in model.requests[-1].results[-2]
    assert "Not run" in model.requests[-1].results[-1]
    assert "Think again" in model.requests[-1].last


def test_an_edited_path_is_the_only_one_written(ws, model):
    model.script(
        plan("work"), use("write_file", path="a.txt", content="x"), [done("work"), finish()]
    )
    run = ws.start(goal="Write").choose("edit", args={"path": "b.txt", "content": "x"}).completes()
    assert [path.name for path in ws.root.iterdir()] == ["b.txt"]
    assert [(c["args"]["path"], c["status"]) for c in run.calls] == [
        ("a.txt", "superseded"),
        ("b.txt", "succeeded"),
    ]
    assert "edited" in model.requests[2].results[-1]
    assert "b.txt" in model.requests[2].results[-1]


def test_an_edited_command_is_assessed_afresh(ws):
    ws.write("data/keep.csv", "1")
    run = ws.run(sh("touch a")).choose("edit", args={"command": "rm -r data"})
    assert run.card()["risk"] == "destructive"
    assert (ws / "data/keep.csv").exists()


def test_an_edited_command_asks_again_unless_it_is_safe(ws):
    run = ws.run(sh("touch a")).choose("edit", args={"command": "touch b"})
    assert [change["path"] for change in run.card()["changes"]] == ["b"]
    run.choose("edit", args={"command": "echo nothing"}).completes()
    assert run.output == "nothing\n"


@pytest.mark.parametrize("target", ["other.txt", "../outside.txt"])
def test_an_edit_that_overwrites_an_unseen_file_or_is_riskier_asks_again(ws, target):
    ws.write("other.txt", "precious")
    run = ws.run(write("a.txt")).choose("edit", args={"path": target, "content": "x"})
    assert run.card()["args"]["path"] == target
    assert ws.read("other.txt") == "precious"
    assert not (ws / "../outside.txt").exists()


def test_a_repeat_of_a_rejected_call_gets_the_reason_again(ws, model):
    again = use("shell", command="touch a", timeout=5)
    model.script(
        plan("work"), use("shell", command="touch a"), again, use("helix_ask", question="?")
    )
    run = ws.start(goal="Touch").choose("revise", comment="Leave a alone")
    run.card("question")
    assert run.statuses == ["rejected", "denied"]
    assert "Leave a alone" in model.requests[-1].results[-1]
    assert [card["kind"] for card in run.cards] == ["plan", "call", "question"]


def test_a_rejected_runbook_step_asks_again_when_resumed(ws):
    run = ws.run(write("a"))
    assert run.card()["choices"] == ["approve", "approve_for_run", "edit", "reject"]
    run.choose("reject").rests("paused").do("resume")
    run.approve().completes()
    assert run.statuses == ["rejected", "succeeded"]


@pytest.mark.parametrize(
    ("fields", "status", "word"),
    [
        ({"choice": "approve", "digest": "0" * 64}, 409, "digest"),
        ({"choice": "extend"}, 400, "choice"),
        ({"choice": "revise", "comment": "no"}, 400, "choice"),
        ({"choice": "edit"}, 400, "args"),
        ({"choice": "edit", "args": {"path": "b"}}, 400, "content"),
        ({"choice": "approve", "args": {"path": "b", "content": ""}}, 400, "args"),
    ],
)
def test_a_bad_decision_changes_nothing(ws, fields, status, word):
    run = ws.run(write("a"))
    card, events = run.card(), run.events
    assert word in run.decide(card, expect=status, **fields)["detail"]
    assert (run.card(), run.events) == (card, events)
