"""Caps, what a rule can demand of a card, and expiry."""

import pytest

from tests.support.api import runbook, sh, step
from tests.support.model import plan, use

WRITE = step("write_file", path="a", content="a")


def test_a_workspace_caps_the_level_and_the_threshold(ws):
    ws.set(max_autonomy="semi", max_threshold="write")
    for level in ({"autonomy": "full"}, {"threshold": "external"}):
        refused = ws.api.post("conversations/", {"workspace": ws.id, **level}, 400)
        assert "allows at most" in refused["detail"]
    ws.set(max_autonomy="advisory")
    assert ws.api.post("conversations/", {"workspace": ws.id}, 201)["autonomy"] == "advisory"


def test_a_lowered_cap_holds_from_the_next_call_of_a_run(ws):
    ws.write("old", "x")
    ws.rule("ask", "read_file")
    run = ws.run(step("read_file", path="old"), WRITE, autonomy="full")
    card = run.card()
    ws.set(max_autonomy="semi")
    run.decide(card, "approve")
    assert run.card()["tool"] == "write_file"
    assert ws.api.get(f"conversations/{run.conversation}/")["autonomy"] == "semi"


def test_a_workspace_caps_budgets_at_the_start_and_at_an_extension(ws):
    ws.set(max_budget={"tool_calls": 2})
    body = {"workspace": ws.id, "runbook": runbook(WRITE), "budget": {"tool_calls": 3}}
    assert "caps tool_calls at 2" in ws.api.post("runs/", body, 400)["detail"]
    run = ws.run(*[step("list_files")] * 3)
    card = run.card("budget")
    run.decide(card, "extend", 400, budget={"tool_calls": 3})
    ws.set(max_budget={"tool_calls": 3})
    run.decide(card, "extend", budget={"tool_calls": 3})
    run.completes()


def test_a_rule_can_demand_two_different_approvers(ws, member):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    run = ws.run(WRITE, autonomy="full")
    card = run.card()
    assert card["demands"] == {"approvers": 2}
    assert run.decide(card, "approve")["status"] == "pending"
    assert "someone else" in run.decide(card, "approve", 409)["detail"]
    assert (run.status, (ws / "a").exists()) == ("waiting", False)
    assert run.seen_by(member("bob")).decide(card, "approve")["status"] == "decided"
    run.completes()
    assert [decision["actor"] for decision in run.cards[-1]["decisions"]] == ["ada", "bob"]


def test_a_client_can_refuse_to_give_the_last_approval_unawares(ws, member):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    run = ws.run(WRITE)
    card, bobs = run.card(), run.seen_by(member("bob"))
    assert card["approvals_needed"] == 2
    assert run.decide(card, "approve", approvals_needed=2)["approvals_needed"] == 1
    assert "the last" in bobs.decide(card, "approve", 409, approvals_needed=2)["detail"]
    assert bobs.decide(card, "approve", approvals_needed=1)["status"] == "decided"


def test_an_approval_stops_counting_when_its_giver_leaves(ws, member):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    run = ws.run(WRITE)
    run.seen_by(member("bob")).decide(run.card(), "approve")
    ws.api.delete(f"workspaces/{ws.id}/members/bob/")
    assert run.decide(run.card(), "approve")["status"] == "pending"


def test_a_rule_can_demand_a_role_and_someone_other_than_the_starter(ws, member):
    ws.rule("ask", "*", demands={"role": "owner"})
    ws.rule("ask", "write_file", demands={"not_starter": True, "no_edit": True})
    run = ws.run(WRITE)
    card = run.card()
    assert card["choices"] == ["approve", "reject"]
    assert "an owner other than whoever started" in run.decide(card, "approve", 403)["detail"]
    run.seen_by(member("bob")).decide(card, "approve", 403)
    run.seen_by(member("olga", "owner")).decide(card, "approve")
    run.completes()


def test_any_operator_may_reject(ws, member):
    ws.rule("ask", "*", demands={"role": "admin", "approvers": 3})
    run = ws.run(WRITE)
    run.seen_by(member("bob")).decide(run.card(), "reject")
    run.rests("paused")


def test_an_edit_voids_earlier_approvals_and_is_none_itself(ws, member):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    run = ws.run(WRITE)
    bobs = run.seen_by(member("bob"))
    run.approve()
    bobs.choose("edit", args={"path": "a", "content": "other"})
    assert bobs.decide(run.card(), "approve")["status"] == "pending"
    run.approve().completes()
    assert ws.read("a") == "other"


def test_whoever_edits_a_call_is_not_someone_else(ws, member):
    ws.rule("ask", "write_file", demands={"not_starter": True})
    bobs = ws.run(WRITE).seen_by(member("bob")).choose("edit", args={"path": "b", "content": ""})
    bobs.decide(bobs.card(), "approve", 403)
    carols = bobs.seen_by(member("carol")).approve().completes()
    carols.do("undo", expect=403)
    carols.seen_by(ws.api).do("undo")


def test_an_edit_is_no_way_into_a_guarded_path(ws):
    ws.rule("ask", "*", path="prod/", demands={"approvers": 2})
    run = ws.run(WRITE).choose("edit", args={"path": "prod/a", "content": "a"})
    assert run.card()["demands"] == {"approvers": 2}


def test_an_approved_plan_is_no_way_around_a_demand(ws):
    ws.rule("ask", "write_file", demands={"approvers": 2})
    assert ws.run(WRITE).choose("approve", "plan").card()["demands"] == {"approvers": 2}


def test_a_demand_holds_when_it_was_the_risk_that_asked(ws, sandbox):
    ws.write("data", "x")
    ws.rule("ask", "*", risk="destructive", demands={"approvers": 2})
    run = ws.run(WRITE, sh("rm data"), autonomy="full")
    assert (run.card()["args"], run.card()["demands"]) == ({"command": "rm data"}, {"approvers": 2})


@pytest.mark.parametrize("ruling", ["ask", "deny"])
def test_a_rule_that_came_while_the_card_waited_holds(ws, ruling):
    run = ws.run(WRITE)
    card = run.card()
    ws.rule(ruling, "*", path="a", demands={"approvers": 2} if ruling == "ask" else {})
    run.decide(card, "approve")
    run.rests("waiting" if ruling == "ask" else "failed")
    assert not (ws / "a").exists()


def test_only_an_admin_approves_a_path_outside_the_workspace(ws, member):
    canary = ws.write("../canary", "outside")
    run = ws.seen_by(member("olga", "owner")).run(step("read_file", path=str(canary)))
    assert "an admin" in run.decide(run.card(), "approve", 403)["detail"]
    assert run.seen_by(ws.api).approve().completes().output == "outside"


@pytest.mark.parametrize("by", ["workspace", "rule"])
def test_a_card_expires_pauses_the_run_and_asks_again(ws, by):
    if by == "rule":
        ws.rule("ask", "write_file", demands={"card_seconds": 1})
    run = ws.run(step("write_file", path="b", content="b"))
    plan_card = run.card("plan")
    if by == "workspace":
        ws.set(card_seconds=1)
    run.decide(plan_card, "step_by_step")
    card = run.reaches("paused").cards[-1]
    assert (card["kind"], card["status"]) == ("call", "expired")
    assert "expired" in run.decide(card, "approve", 409)["detail"]

    ws.set(card_seconds=None)
    for rule in ws.api.all(f"workspaces/{ws.id}/rules/"):
        ws.api.delete(f"rules/{rule['id']}/")
    run.set_level(autonomy="full")
    run.do("resume")
    assert "Its last card expired." in run.card()["reasons"]
    assert not (ws / "b").exists()
    run.approve().completes()


@pytest.mark.parametrize("kind", ["plan", "question"])
def test_a_models_expired_card_comes_again_without_another_turn(ws, model, kind):
    model.script(plan("work") if kind == "plan" else use("helix_ask", question="Which?"))
    ws.set(card_seconds=1)
    run = ws.start(goal="Go").reaches("paused")
    ws.set(card_seconds=None)
    run.do("resume")
    run.card(kind)
    assert ([card["status"] for card in run.cards], len(model.requests)) == (
        ["expired", "pending"],
        1,
    )


def test_a_start_token_cannot_answer_by_message(ws, model, member):
    model.script(use("helix_ask", question="May I?"))
    run = ws.seen_by(member("robot", scope="start")).start(goal="Go")
    card = run.card("question")
    run.api.post(f"conversations/{run.conversation}/messages/", {"text": "Yes"}, 403)
    assert run.card("question") == card
