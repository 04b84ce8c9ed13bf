"""Plan cards, what approving one covers, and how tasks come to be done."""

import pytest

from tests.support.api import sh, step
from tests.support.model import done, finish, plan, task, use

pytestmark = pytest.mark.usefixtures("sandbox")
ASK = use("helix_ask", question="What now?")


def test_a_plan_with_nothing_that_would_ask_has_no_card(ws):
    run = ws.run(step("list_files"), sh("python3 -c 'print(1)'")).completes()
    assert run.cards == []


def test_an_approved_plan_covers_the_calls_that_it_showed(ws, counter):
    ws.write("theirs", "a person's file")
    run = ws.run(step("write_file", path="a", content="a"), sh(counter.command), sh("rm theirs"))
    card = run.card("plan")
    assert card["choices"] == ["approve", "step_by_step", "reject"]
    assert "without a diff" in card["reasons"][-1]
    assert set(run.tasks.values()) == {"pending"}
    run.decide(card, "approve")
    assert run.card()["risk"] == "destructive"
    assert [call["decided_by"] for call in run.calls] == ["plan", "plan", "risk"]


def test_a_shown_command_is_covered_once(ws, model, counter):
    push = use("shell", command=counter.command)
    model.script(plan(task("ship", commands=[counter.command])), push, push)
    run = ws.start(goal="Ship").choose("approve", "plan")
    assert run.card()["risk"] == "external"
    assert len(counter.hits) == 1


def test_a_task_covers_other_calls_only_up_to_its_shown_risk(ws, model):
    write = use("write_file", path="a", content="a")
    model.script(plan("edit", task("look", risk="safe")), [write, done("edit")])
    model.script(use("write_file", path="b", content="b"))
    run = ws.start(goal="Edit").choose("approve", "plan")
    assert run.card()["args"]["path"] == "b"
    assert (ws / "a").exists()


def test_an_advisory_plan_cannot_be_approved_whole(ws):
    card = ws.run(step("list_files"), autonomy="advisory").card("plan")
    assert card["choices"] == ["step_by_step", "reject"]


def test_a_rejected_plan_pauses_and_a_runbook_asks_again(ws):
    run = ws.run(sh("touch a")).choose("reject", "plan").rests("paused")
    assert run.calls == []
    run.do("resume")
    run.choose("approve", "plan").completes()


def test_a_revised_plan_is_replaced(ws, model):
    model.script(plan("big"), plan("small"))
    run = ws.start(goal="Go").choose("revise", "plan", comment="Smaller, please")
    run.card("plan")
    assert "Smaller, please" in model.requests[1].results[-1]
    assert run.tasks == {"small": "pending"}


def test_step_by_step_holds_across_replans(ws, model):
    model.script(plan("one"), plan("one", "two"), use("write_file", path="a", content="a"))
    run = ws.start(goal="Go").choose("step_by_step", "plan")
    run.card()
    assert [card["kind"] for card in run.cards] == ["plan", "call"]


def test_before_a_plan_is_approved_a_model_only_reads(ws, model):
    sneaky = use("shell", command="python3 -c \"open('b', 'w')\"")
    model.script([use("list_files"), sneaky, use("write_file", path="a", content="a")])
    run = ws.start(goal="Go").choose("reject", "plan").rests("paused")
    assert run.statuses == ["succeeded", "cancelled", "cancelled"]
    assert list(ws.root.iterdir()) == []


def test_a_models_word_does_not_complete_a_task(ws, model):
    model.script(use("list_files"), plan("look"), done("look"), finish(), ASK)
    run = ws.start(goal="Go", autonomy="full")
    run.card("question")
    assert "no successful call" in model.requests[3].last
    assert "still open" in model.requests[4].last
    assert run.tasks == {"look": "in_progress"}
    model.script([plan("other"), done("other", cites=["1"]), finish()])
    run.say("Go on").completes()
    assert run.tasks == {"look": "skipped", "other": "completed"}


def test_a_check_decides_and_is_gated_like_any_call(ws, model):
    model.script(plan(task("make", check="test -f a && touch checked")), done("make"))
    model.script([use("write_file", path="a", content=""), done("make"), finish()])
    run = ws.start(goal="Go")
    assert run.card()["tool"] == "write_file"
    assert "its check failed" in model.requests[2].last
    assert run.approve().card()["changes"][0]["path"] == "checked"
    run.approve().completes()


@pytest.mark.parametrize("replan", [plan("other"), plan(task("fix", check="true"))])
def test_planning_a_failing_check_away_asks_at_every_level(ws, model, replan):
    model.script(plan(task("fix", check="false")), done("fix"), replan)
    run = ws.start(goal="Go", autonomy="full")
    assert "a failing check: false" in run.card("plan")["reasons"][0]
    assert run.tasks["fix"] == "in_progress"


@pytest.mark.parametrize(
    ("broken", "said"),
    [
        (plan("a", "a"), "Two tasks"),
        (plan(task("a", needs=["b"]), task("b", needs=["a"])), "cycle"),
        (plan(task("a", needs=["nope"])), "not a task"),
        (use("helix_plan", tasks=[]), "tasks"),
        (use("helix_fail", summary="Giving up"), "no tool named"),
    ],
)
def test_a_broken_plan_goes_back_to_the_model(ws, model, broken, said):
    model.script(broken, ASK)
    run = ws.start(goal="Go")
    run.card("question")
    assert said in model.requests[1].last
    assert run.tasks == {}


def test_a_check_that_the_model_saw_fail_by_itself_counts_as_failing(ws, model):
    model.script(plan(task("fix", check="false")), use("shell", command="false"), plan("fix"))
    assert (
        "drops a failing check" in ws.start(goal="Go", autonomy="full").card("plan")["reasons"][0]
    )


def test_an_approval_does_not_pass_to_a_task_that_was_rewritten(ws, model):
    model.script(plan(task("a", title="Fix a typo")), plan(task("a", title="Rewrite it all")))
    run = ws.start(goal="Go").choose("approve", "plan")
    assert "Rewrite it all" in run.card("plan")["reasons"][0]


def test_a_plan_has_no_card_for_a_command_that_a_rule_with_a_path_covers(ws):
    ws.write("docs/a.md", "old")
    ws.write("app.py", "old")
    ws.rule("allow", prefix=["sed"], path="/docs/")
    assert ws.run(sh("sed -i s/old/new/ docs/a.md")).completes().cards == []

    leaving = ws.run(sh("sed -i s/old/new/ app.py")).rests("waiting")
    assert [card["kind"] for card in leaving.cards] == ["call"]
    assert ws.read("app.py") == "old"


def test_a_plan_asks_for_a_command_that_a_rule_with_a_path_cannot_cover(ws, counter):
    ws.rule("allow", path="/docs/", risk="external")
    assert ws.run(sh("touch docs/a.md")).stands_still() != "waiting"
    ws.run(sh("touch elsewhere")).card("plan")
    ws.run(sh(counter.command)).card("plan")  # it cannot be rehearsed
