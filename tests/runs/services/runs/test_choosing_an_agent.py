"""Choosing an agent for a goal, and what follows from a hosted one. No run is driven here."""

import sys

import pytest

from runs.models import Agent, Conversation, Run, SavedModel
from runs.services.workspaces import dependents
from tests.support import api as support
from tests.support.forms import open_form, submit
from tests.support.pages import words_of

NOT_ADVISORY = "Helix cannot promise that for a hosted agent"


@pytest.fixture
def ws(idle_ws, model, sandbox):
    route = f"workspaces/{idle_ws.id}/agents/"
    idle_ws.api.post(route, {"name": "guest", "command": [sys.executable]}, 201)
    idle_ws.api.post(route, {"name": "native"}, 201)
    return idle_ws


def start(ws, **body):
    body = {"workspace": ws.id, "goal": "Go", "agent": "guest", **body}
    return support.Run(ws.api, ws.api.post("runs/", body, 202))


def refusal(ws, **body):
    body = {"workspace": ws.id, "goal": "Go", "agent": "guest", **body}
    return ws.api.post("runs/", body, 400)["detail"]


def end(run):
    Run.objects.filter(pk=run.id).update(status="completed")
    return run


def is_in_a_draft(run):
    return Conversation.objects.get(pk=run.conversation).in_draft


def test_a_hosted_agent_gets_a_draft_unasked_and_a_native_one_does_not(ws):
    hosted, native = start(ws), start(ws, agent="native")
    assert hosted.data["planner"] == "hosted"
    assert is_in_a_draft(hosted)
    assert native.data["planner"] == "model"
    assert native.data["agent"] == "native"
    assert not is_in_a_draft(native)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"draft": False}, "draft: The hosted agent guest works only in a draft"),
        ({"autonomy": "advisory"}, NOT_ADVISORY),
        ({"planner": "model"}, "planner: The hosted agent guest plans for itself."),
        ({"model": "ollama:other"}, "always uses its own model, openai:scripted"),
        ({"effort": "high"}, "effort: The hosted agent guest sets its own effort."),
        ({"agent": "gust"}, "agent: There is no agent 'gust'."),
    ],
)
def test_what_cannot_be_promised_is_refused_and_nothing_is_made(ws, body, cause):
    SavedModel.objects.create(name="ollama:other")
    assert cause in refusal(ws, **body)
    assert not Conversation.objects.exists()


@pytest.mark.parametrize(
    ("settings_given", "cause"),
    [({}, "works only in a draft"), ({"draft": True, "autonomy": "advisory"}, NOT_ADVISORY)],
)
def test_a_conversation_in_place_or_at_advisory_is_refused(ws, settings_given, cause):
    made = ws.api.post("conversations/", {"workspace": ws.id, **settings_given}, 201)
    assert cause in refusal(ws, conversation=made["id"])
    assert not Run.objects.exists()


def test_without_a_sandbox_it_is_refused(ws, settings):
    settings.HELIX_SANDBOX = "off"
    assert "works only in a draft. A draft needs the sandbox." in refusal(ws)


def test_it_is_refused_once_its_model_is_gone(ws, settings):
    settings.HELIX_MODEL = "openai:newer"
    assert "openai:scripted, which is no longer set up" in refusal(ws)


def test_it_is_refused_where_commands_are_not_granted(ws):
    ws.set(grants=["read_file"])
    assert "does not grant `shell`" in refusal(ws)


def test_a_runbook_with_a_step_for_it_follows_the_same_rule(ws):
    body = {"workspace": ws.id, "runbook": support.runbook({"goal": "Go", "agent": "guest"})}
    assert NOT_ADVISORY in ws.api.post("runs/", body | {"autonomy": "advisory"}, 400)["detail"]
    assert "only in a draft" in ws.api.post("runs/", body | {"draft": False}, 400)["detail"]
    run = support.Run(ws.api, ws.api.post("runs/", body, 202))
    assert run.data["planner"] == "runbook"
    assert is_in_a_draft(run)
    Run.objects.get().tasks.create(key="t1", position=1, agent="guest")
    route = f"conversations/{run.conversation}/"
    assert NOT_ADVISORY in ws.api.patch(route, {"autonomy": "advisory"}, 400)["detail"]


def test_the_level_cannot_be_lowered_to_advisory_later(ws):
    run = start(ws)
    route = f"conversations/{run.conversation}/"
    assert NOT_ADVISORY in ws.api.patch(route, {"autonomy": "advisory"}, 400)["detail"]
    run.set_level(autonomy="full")
    start(ws, conversation=run.conversation, agent="native")  # it queues behind the hosted run
    ws.api.patch(route, {"autonomy": "advisory"}, 400)
    end(run).set_level(autonomy="advisory")


def test_the_workspace_cannot_be_capped_at_advisory_under_a_hosted_run(ws):
    run = start(ws)
    refused = ws.api.patch(f"workspaces/{ws.id}/", {"max_autonomy": "advisory"}, 400)
    assert "First cancel “Go”." in refused["detail"]
    end(run)
    ws.set(max_autonomy="advisory")
    assert "This workspace allows only advisory" in refusal(ws)


def test_a_message_and_a_fork_go_on_with_the_same_agent(ws):
    first = end(start(ws))
    route = f"conversations/{first.conversation}/fork/"
    fork = ws.api.post(route, {}, 201)
    in_the_fork = ws.api.post(f"conversations/{fork['id']}/messages/", {"text": "More"}, 202)
    for data in (first.say("More").data, in_the_fork):
        assert data["planner"] == "hosted"
        assert data["agent"] == "guest"
    SavedModel.objects.create(name="ollama:other")
    assert "its own model" in ws.api.post(route, {"model": "ollama:other"}, 400)["detail"]


def test_removing_it_names_its_conversations_which_then_go_on_without_it(ws):
    first = end(start(ws))
    agent = Agent.objects.get(name="guest")
    assert dependents.of_agent(agent) == [
        "The 1 conversation that chose it will go on without an agent: “Go”."
    ]
    ws.api.delete(f"agents/{agent.pk}/")
    assert first.say("More").data["planner"] == "model"


def test_an_agent_at_work_cannot_become_another_kind(ws):
    start(ws, agent="native")
    ws.api.post(f"workspaces/{ws.id}/agents/", {"name": "native", "preset": "codex"}, 409)
    assert not Agent.objects.get(name="native").is_hosted


def test_its_page_offers_neither_another_model_nor_advisory(ws, ada):
    SavedModel.objects.create(name="ollama:other")
    run = start(ws)
    page = ada.get(f"/runs/{run.id}/")
    assert "Model openai:scripted The hosted agent guest uses" in words_of(page.text)
    assert "ollama:other" not in page.text
    assert 'value="advisory"' not in page.text
    ws.api.patch(f"conversations/{run.conversation}/", {"model": "ollama:other"}, 400)


def test_the_start_pages_offer_it_beside_the_goal(ws, ada):
    other = ws.api.workspace_of_its_own()
    chosen = {"goal": "Go", "agent": "guest"}
    elsewhere = open_form(ada, "/", "Start").send(chosen | {"workspace": other.id})
    assert "This workspace does not have that agent." in words_of(elsewhere.text)
    in_place = submit(ada, f"/workspaces/{ws.id}/", "Start", **chosen, draft="no")
    assert "works only in a draft" in words_of(in_place.text)
    submit(ada, "/", "Start", **chosen, workspace=ws.id)
    assert Run.objects.get().planner == "hosted"
