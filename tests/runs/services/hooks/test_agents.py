"""A trigger that chooses an agent for its goal."""

import sys

import pytest

from runs.models import HOSTED, MODEL, Run
from tests.support.api import runbook
from tests.support.forms import submit
from tests.support.hooks import add_hook, deliver, log_of
from tests.support.triggers import LOOK, add, fire, saved


def add_agent(ws, name, **fields):
    return ws.api.post(f"workspaces/{ws.id}/agents/", {"name": name, **fields}, 201)["id"]


@pytest.fixture
def guest(idle_ws, model, sandbox):
    return add_agent(idle_ws, "guest", command=[sys.executable])


def test_a_run_and_its_conversation_get_the_triggers_agent(idle_ws):
    add_agent(idle_ws, "reader")
    add(idle_ws, goal="Go", agent="reader")
    run = Run.objects.get(pk=fire(idle_ws).id)
    assert (run.planner, run.agent, run.conversation.agent) == (MODEL, "reader", "reader")
    assert not run.conversation.in_draft


def test_a_hosted_agent_gets_a_draft(idle_ws, guest):
    assert add(idle_ws, goal="Go", agent="guest")["draft"]
    run = Run.objects.get(pk=fire(idle_ws).id)
    assert (run.planner, run.conversation.in_draft) == (HOSTED, True)


def test_the_page_gives_a_hosted_agent_its_draft(idle_ws, guest, ada):
    fields = {"name": "fix", "goal": "Go", "agent": "guest"}
    page = submit(ada, f"/workspaces/{idle_ws.id}/triggers/", "Save the trigger", **fields)
    assert "The agent guest pursues it." in page.text
    assert "Each run works in a draft" in page.text


def test_a_choice_that_cannot_work_is_refused(idle_ws, guest):
    book = saved(idle_ws, runbook(LOOK))
    assert "agent" in add(idle_ws, expect=400, goal="Go", agent="gust")
    assert "agent" in add(idle_ws, expect=400, runbook=book, agent="guest")
    assert "draft" in add(idle_ws, expect=400, goal="Go", agent="guest", draft=False)
    assert "autonomy" in add(idle_ws, expect=400, goal="Go", agent="guest", autonomy="advisory")


def test_a_trigger_whose_agent_is_gone_says_so_and_starts_nothing(api, idle_ws, ada):
    agent = add_agent(idle_ws, "reader")
    add_hook(idle_ws, "standard", agent="reader")
    assert "will not start without it" in ada.get(f"/agents/{agent}/remove/").text
    api.delete(f"agents/{agent}/")
    deliver(api, "standard", {}, 400)
    assert "no agent 'reader'" in log_of(api)[0]["reason"]
    assert "reader (removed)" in ada.get("/triggers/hook/edit/").text
    assert "It cannot start its run." in ada.get(f"/workspaces/{idle_ws.id}/triggers/").text
