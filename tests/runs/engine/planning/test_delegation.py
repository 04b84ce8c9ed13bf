"""Several agents: delegating, handing off and routing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from runs.engine import lifecycle
from runs.engine.state.journal import Journal
from tests.support.api import runbook, sh
from tests.support.delegation import by_goal, children, delegate
from tests.support.model import Say, done, finish, plan, task, use
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def team(ws):
    for agent in (
        {"name": "reader", "instructions": "Only ever read.", "tools": ["read_file", "list_files"]},
        {"name": "writer", "description": "Writes files", "model": "openai:pen"},
    ):
        ws.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    return ws


def test_children_work_side_by_side_in_contexts_of_their_own(team, model):
    together = threading.Barrier(2, timeout=20)

    def meet(summary):
        return lambda _: (together.wait(), finish(summary))[1]

    lead = [Say("A secret plan", [delegate(("reader", "left"), ("writer", "right"))]), finish()]
    by_goal(model, lead=lead, left=[meet("Found L")], right=[meet("Found R")])
    run = team.start(goal="lead", budget={"turns": 31}).completes()

    left, right = (
        next(r for r in model.requests if f"# Goal\\n{goal}" in r.text)
        for goal in ("left", "right")
    )
    assert ("Only ever read." in left.text, "A secret plan" in left.text) == (True, False)
    assert [name for name in left.tools if "helix_" not in name] == ["list_files", "read_file"]
    assert right.body["model"] == "pen"
    assert all(found in model.requests[-1].last for found in ("Found L", "Found R"))
    assert [child.data["budget"]["turns"] for child in children(run)] == [10, 10]
    assert run.data["usage"]["turns"] == 4


def test_a_child_has_no_tool_that_its_parent_lacks_and_depth_is_bounded(team, model):
    deepest = [use("write_file", path="a", content=""), delegate(("writer", "more")), finish()]
    by_goal(
        model,
        lead=[delegate(("writer", "mid")), finish()],
        mid=[delegate(("writer", "leaf")), finish()],
        leaf=deepest,
    )
    run = team.start(goal="lead", agent="reader", autonomy="full").completes()
    (leaf,) = children(*children(run))
    assert (leaf.statuses, children(leaf)) == (["denied"], [])
    assert leaf.calls[0]["decided_by"] == "grants"


def test_a_childs_card_surfaces_on_the_parent_and_its_changes_are_the_parents(team, model, client):
    child = [plan("work"), [use("write_file", path="a", content="1"), done("work"), finish()]]
    by_goal(model, lead=[delegate(("writer", "job")), finish()], job=child)
    run = team.start(goal="lead").reaches("sleeping")
    card = children(run)[0].card()
    assert run.cards[-1] == card
    client.force_login(team.api.user)
    assert f"/cards/{card['id']}/decide/" in client.get(f"/runs/{run.id}/").text
    run.decide(card, "approve")
    assert run.completes().data["result"]["changes"][0]["path"] == "a"
    run.do("undo")
    assert not (team / "a").exists()


def test_pause_cancel_and_a_message_reach_a_child(team, model):
    asking = use("helix_ask", question="Which?")
    by_goal(
        model, lead=[delegate(("writer", "job"))], job=[asking, use("shell", command="sleep 600")]
    )
    run = team.start(goal="lead").reaches("sleeping")
    (child,) = children(run)
    child.card("question")
    run.do("pause")
    assert child.status == "paused"
    run.do("resume")
    run.reaches("sleeping")
    assert run.say("This one").id == child.id
    child.is_running_a_call()
    run.do("cancel")
    child.rests("cancelled")


def test_extending_a_child_extends_its_parent(team, model):
    by_goal(model, lead=[delegate(("", "job")), finish()], job=[use("list_files"), finish()])
    run = team.start(goal="lead", budget={"turns": 4}).reaches("sleeping")
    children(run)[0].choose("extend", "budget", budget={"turns": 6})
    assert run.completes().data["budget"]["turns"] == 9


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has only one lock.")
def test_extending_a_child_does_not_deadlock_with_cancelling_its_parent(team, model):
    by_goal(model, lead=[delegate(("", "job"))], job=[use("list_files")])
    run = team.start(goal="lead", budget={"turns": 4}).reaches("sleeping")
    (child,) = children(run)
    card = child.card("budget")

    def waits_for_me():
        mine = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        with connection.cursor() as cursor:
            return cursor.execute(mine).fetchone()

    with ThreadPoolExecutor() as pool, Journal.open(run.id) as parents:
        extending = pool.submit(child.decide, card, "extend", 409, budget={"turns": 6})
        until(waits_for_me)
        lifecycle.cancel(parents)
    assert "cancelled" in extending.result()["detail"]


def test_a_peer_takes_over_with_the_context_and_stays_for_follow_ups(team, model):
    handoff = use("helix_handoff", agent="writer", reason="It needs a change")
    model.script(
        use("list_files"), use("helix_handoff", agent="writr"), handoff, finish(), finish()
    )
    run = team.start(goal="Go", agent="reader").completes()
    assert "Did you mean 'writer'?" in model.requests[2].last
    after = model.requests[3]
    assert (after.body["model"], "write_file" in after.tools, len(after.results)) == (
        "pen",
        True,
        3,
    )
    assert run.say("One more thing").completes().data["agent"] == "writer"


def test_without_agents_a_model_is_offered_neither(ws, model):
    model.script(finish())
    ws.start(goal="Go").completes()
    assert not {"helix_delegate", "helix_handoff"} & set(model.requests[0].tools)
    assert (
        "no agent"
        in ws.api.post("runs/", {"workspace": ws.id, "goal": "Go", "agent": "x"}, 400)["detail"]
    )


SPECTRUM = runbook(
    sh("echo disk full", id="log"),
    {"id": "title", "prompt": "Name this: ${{ tasks.log.output }}"},
    {
        "id": "triage",
        "route": "Is “${{ tasks.title.output }}” urgent?",
        "retries": 1,
        "routes": {
            "urgent": [{"id": "look", "goal": "Look around", "agent": "reader"}],
            "later": [sh("touch postponed", id="postpone")],
        },
    },
    sh("echo ${{ tasks.title.output }} ${{ tasks.triage.output }}", id="say"),
)


def test_one_runbook_spans_fixed_steps_a_prompt_a_route_and_a_goal(team, model):
    model.script(
        Say("Disk trouble"),
        use("helix_route", choice="sideways"),
        use("helix_route", choice="urgent"),
    )
    model.script([use("list_files"), done("look")])
    run = team.start("full", runbook=SPECTRUM).completes()
    assert list(run.tasks) == ["log", "title", "triage", "look", "say"]
    assert run.output == "Disk trouble urgent\n"
    prompt, route, _, goal = model.requests
    assert (prompt.last, prompt.tools, route.tools) == ("Name this: disk full", [], ["helix_route"])
    assert "shell" not in goal.tools


def test_without_a_model_a_person_answers_the_prompt_and_picks_the_route(team):
    run = team.start("full", runbook=SPECTRUM)
    for answer in ("A title", "never", "later"):
        run.choose("answer", "question", comment=answer)
    assert run.completes().output == "A title later\n"
    assert (team / "postponed").exists()


def test_a_parents_report_admits_a_stopped_child_and_its_failed_check(team, model):
    child = [plan(task("work", check="false")), done("work"), use("helix_ask", question="?")]
    by_goal(model, lead=[delegate(("", "job")), finish()], job=child)
    run = team.start(goal="lead", autonomy="full").reaches("sleeping")
    children(run)[0].choose("stop", "question")
    result = run.completes().data["result"]
    assert [check["exit_code"] for check in result["checks"]] == [1]
    assert result["not_verified"] == ["Not done: Work.", "The child run “job” was cancelled."]


def test_a_parent_resumes_a_rejected_child_and_keeps_its_cost_when_cancelled(team, model):
    by_goal(model, lead=[delegate(("", "job"))], job=[plan("work"), plan("work")])
    run = team.start(goal="lead").reaches("sleeping")
    (child,) = children(run)
    child.choose("reject", "plan").rests("paused")
    run.do("resume")
    child.card("plan")
    assert run.do("cancel")["usage"]["turns"] == 3
