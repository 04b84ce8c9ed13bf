"""The audit shows all that an approver saw, and all that a change took away."""

import pytest
from django.urls import reverse

from runs.models import Event
from runs.services.access import Actor
from runs.services.accounts import accounts
from tests.support.api import sh
from tests.support.delegation import by_goal, children, delegate
from tests.support.model import Say, plan, use
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")
EVENTS = "/admin/runs/event/"


def story_of(run, browser):
    return browser.get(reverse("admin:story", args=[run.id])).text


def shown_on(card, run, browser):
    return story_of(run, browser).partition(f'id="card-{card["id"]}"')[2].partition("</section>")[0]


def test_a_story_shows_a_promotions_evidence_and_rollback(ws, ada):
    terms = {
        "evidence": [{"name": "tests", "check": "echo the-evidence"}],
        "outcome": {"check": "echo the-outcome", "rollback": "echo the-rollback"},
    }
    ws.rule("ask", prefix="touch", promotion=terms)
    run = ws.run(sh("touch released"), autonomy="full")
    shown = shown_on(run.card(), run, ada)
    for part in ("the-evidence", "the-outcome", "the-rollback", "released"):
        assert part in shown


def test_a_story_shows_the_agents_reason_the_offered_rule_and_an_edit(ws, ada, model):
    model.script(plan("work"), Say("It is needed", [use("write_file", path="a", content="first")]))
    model.otherwise = use("helix_ask", question="More?")
    run = ws.start(goal="Go")
    card = run.card()
    run.decide(card, "edit", args={"path": "a", "content": "second"})
    shown = shown_on(card, run, ada)
    for part in ("It is needed", "allow any write_file call", "first", "second"):
        assert part in shown


@pytest.mark.parametrize(
    ("autonomy", "event"), [("semi", "approval.opened"), ("full", "call.status")]
)
def test_a_search_finds_every_file_that_a_call_changed_or_proposed_to(ws, ada, autonomy, event):
    run = ws.run(
        sh("""python3 -c '[open(f"é{n}.txt", "w") for n in range(9)]'"""), autonomy=autonomy
    )
    run.stands_still()
    found = ada.get(EVENTS, {"q": "é8.txt"}).context["cl"].result_list
    assert [each.type for each in found] == [event]


def test_the_audit_says_what_was_taken_away(idle_ws, api_for, ada):
    api_for("bob", admin=True)
    accounts.update_user(actor=Actor(idle_ws.api.user), username="bob", admin=False)
    grants = idle_ws.api.get(f"workspaces/{idle_ws.id}/")["grants"]
    idle_ws.set(grants=[name for name in grants if name != "shell"], max_autonomy="semi")
    page = ada.get(EVENTS).text
    for said in ("admin: yes → no", "grants: removed shell", "max_autonomy: full → semi"):
        assert said in page


def test_the_audits_times_and_days_are_the_readers(idle_ws, ada):
    Event.objects.update(at="2020-03-03T20:05:00Z")
    ada.cookies["helix_zone"] = "Asia/Tokyo"
    day = {"from": "2020-03-04", "to": "2020-03-04"}
    assert "4 Mar 2020, 05:05:00 JST</time>" in ada.get(EVENTS, day).text
    assert " JST<" in ada.get("/admin/runs/workspace/").text


def test_the_audit_and_the_api_page_have_the_alerts_and_a_way_back(ws, ada, model, client):
    model.otherwise = use("search", pattern="nothing")
    run = ws.start(goal="Go in circles")
    run.card("stuck")
    for url in ("/admin/", EVENTS, reverse("admin:story", args=[run.id]), "/api/v1/docs/"):
        page = ada.get(url).text
        assert 'id="alert-stuck"' in page, url
        assert '<a href="/">Back to Helix</a>' in page, url
    client.logout()
    assert "Go in circles" not in client.get("/api/v1/docs/").text


def test_a_story_names_who_decided_in_its_child_runs(ws, ada, model):
    agent = {"name": "writer", "description": "Writes", "tools": ["write_file"]}
    ws.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    write = use("write_file", path="theirs", content="2")
    by_goal(model, Lead=[plan("lead"), delegate(("writer", "Help"))], Help=[plan("help"), write])
    run = ws.start(goal="Lead").choose("step_by_step", "plan")
    (child,) = until(lambda: children(run))
    child.choose("reject")
    assert "in a child run" in story_of(run, ada)


def test_a_record_offers_no_empty_history(ws, ada):
    run = ws.run(sh("ls")).completes()
    assert "/history/" not in ada.get(f"/admin/runs/run/{run.id}/change/").text
