"""Under `not_starter`, nobody approves a call that they wrote, however it comes back."""

import pytest

from runs.models import Approval
from tests.support.api import sh, step
from tests.support.gate import Agent
from tests.support.model import plan, use

pytestmark = pytest.mark.usefixtures("sandbox")

BOBS = {"command": "touch bobs; false"}


@pytest.fixture
def bob(ws, member):
    ws.rule("ask", "shell", demands={"not_starter": True})
    return member("bob")


@pytest.fixture
def carol(member):
    return member("carol")


def edited_and_failed(run, bob, carol):
    run.seen_by(bob).choose("edit", args=BOBS)
    return run.seen_by(carol).approve()


def assert_may_not_approve(editor, run, args):
    card = run.card()
    assert card["args"] == args
    run.seen_by(editor).decide(card, "approve", 403)


def test_an_editor_cannot_approve_any_retry_of_the_edit(ws, bob, carol):
    run = edited_and_failed(ws.run(sh("touch a", retries=2)), bob, carol)
    assert_may_not_approve(bob, run, BOBS)
    run.approve()
    assert_may_not_approve(bob, run, BOBS)


def test_an_editor_cannot_approve_the_retry_that_follows_a_repair(ws, bob, carol):
    task = sh("touch a", on_failure=[step("list_files", id="repair")])
    assert_may_not_approve(bob, edited_and_failed(ws.run(task), bob, carol), BOBS)


def test_an_edit_of_a_retried_edit_has_both_editors(ws, bob, carol, member):
    run = edited_and_failed(ws.run(sh("touch a", retries=2)), bob, carol)
    daves, dave = {"command": "touch bobs daves; false"}, member("dave")
    run.seen_by(dave).choose("edit", args=daves)
    run.approve()
    assert_may_not_approve(bob, run, daves)
    assert_may_not_approve(dave, run, daves)


def test_an_editor_cannot_approve_once_the_retrys_card_has_expired(ws, bob, carol):
    run = ws.run(sh("touch a", retries=1)).seen_by(bob).choose("edit", args=BOBS).seen_by(carol)
    card = run.card()
    ws.set(card_seconds=1)
    run.decide(card, "approve")
    run.reaches("paused")
    assert Approval.objects.filter(status="expired").exists()
    ws.set(card_seconds=None)
    run.do("resume")
    assert_may_not_approve(bob, run, BOBS)


def test_an_editor_cannot_approve_the_retry_of_a_call_in_doubt(ws, bob, carol):
    slow = {"command": "sleep 60", "network": True, "timeout": 1}
    run = ws.run(sh("touch a")).seen_by(bob).choose("edit", args=slow).seen_by(carol).approve()
    run.seen_by(bob).choose("retry", "in_doubt")
    assert_may_not_approve(bob, run, slow)


def test_an_editor_cannot_approve_a_models_repeat_of_the_edit(ws, bob, carol, model):
    repeat = {**BOBS, "timeout": 30}
    model.script(plan("work"), use("shell", command="touch a"), use("shell", **repeat))
    assert_may_not_approve(bob, edited_and_failed(ws.start(goal="Go"), bob, carol), repeat)


def test_an_editor_cannot_approve_an_outside_agents_repeat_of_the_edit(ws, bob):
    agent = Agent(ws, ws.api)
    agent.ask("1", command="touch a")
    agent.run.seen_by(bob).choose("edit", args=BOBS).choose("reject")
    agent.ask("2", **BOBS)
    assert_may_not_approve(bob, agent.run, BOBS)


def test_an_editor_can_approve_what_they_did_not_write(ws, bob, carol):
    run = ws.run(sh("touch a"), sh("touch b")).seen_by(bob)
    run.choose("edit", args=BOBS).seen_by(carol).choose("reject").rests("paused").do("resume")
    assert run.card()["args"] == {"command": "touch a"}
    run.approve().approve().completes()


@pytest.mark.parametrize(
    "command", ["touch bobs; false", "touch bobs; false\n", "touch 'bobs';false # again"]
)
def test_an_editor_cannot_approve_a_repeat_that_is_spelt_differently(
    ws, bob, carol, model, command
):
    model.script(plan("work"), use("shell", command="touch a"), use("shell", command=command))
    run = ws.start(goal="Go").seen_by(bob).choose("edit", args={**BOBS, "timeout": 30})
    assert_may_not_approve(bob, run.seen_by(carol).approve(), {"command": command})


UNLINK = {"command": "unlink old"}


@pytest.fixture
def removal(ws):
    """Gives a run whose `rm` has a card with these demands. No rule names `unlink`."""

    def start(demands, **fields):
        ws.write("old", "1")
        ws.rule("ask", "shell", prefix="rm", demands=demands)
        return ws.run(sh("rm old", **fields))

    return start


def test_an_edit_does_not_shed_not_starter(removal, member):
    bob = member("bob")
    run = removal({"not_starter": True}).seen_by(bob).choose("edit", args=UNLINK)
    assert_may_not_approve(bob, run, UNLINK)


def test_an_edit_of_an_edit_still_needs_two_approvers(ws, removal, member):
    run = removal({"approvers": 2}).choose("edit", args={"command": "mv old older"})
    run.choose("edit", args=UNLINK).approve()
    assert len(run.card()["decisions"]) == 1
    run.seen_by(member("bob")).approve().completes()
    assert not (ws / "old").exists()


def test_an_edit_keeps_its_demands_when_its_card_goes_stale(ws, removal, member, carol):
    bob = member("bob")
    run = removal({"not_starter": True}).seen_by(bob).choose("edit", args=UNLINK)
    run.card()
    ws.write("old", "2")
    assert_may_not_approve(bob, run.seen_by(carol).approve(), UNLINK)


def test_an_edit_keeps_its_demands_when_its_card_expires(ws, removal, member):
    bob, run = member("bob"), removal({"not_starter": True})
    card = run.card()
    ws.set(card_seconds=1)
    run.seen_by(bob).decide(card, "edit", args=UNLINK)
    run.reaches("paused")
    ws.set(card_seconds=None)
    run.do("resume")
    assert_may_not_approve(bob, run, UNLINK)


def test_an_edit_keeps_its_demands_when_it_is_retried(removal, member, carol):
    bob, failing = member("bob"), {"command": "echo again >> log; false"}
    run = removal({"not_starter": True}, retries=1).seen_by(bob).choose("edit", args=failing)
    assert_may_not_approve(bob, run.seen_by(carol).approve(), failing)
