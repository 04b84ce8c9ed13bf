"""A conversation's model and effort, and what a run reports about its context."""

import pytest

from runs.models import Agent, Run, SavedModel
from runs.planners.model.choosing import model_for
from runs.services.workspaces import dependents
from tests.support import api as support
from tests.support.forms import submit
from tests.support.model import Fail, Say, finish, use
from tests.support.pages import words_of

ASK = use("helix_ask", question="Which?")


@pytest.fixture
def other(model, db):
    return SavedModel.objects.create(name="openai:other", base_url=f"{model.url}/v1", context=50000)


def start(ws, **body):
    return support.Run(
        ws.api, ws.api.post("runs/", {"workspace": ws.id, "goal": "Go", **body}, 202)
    )


def asked(requests):
    return [request.body["model"] for request in requests]


def test_an_operator_sees_only_names_and_an_unknown_name_lists_them(idle_ws, member, other):
    operator = member("bob")
    assert operator.all("models/") == [
        {"name": "openai:scripted", "default": True},
        {"name": "openai:other", "default": False},
    ]
    body = {"workspace": idle_ws.id, "model": "openai:othre"}
    for route, more in (("conversations/", {}), ("runs/", {"goal": "Go"})):
        refusal = operator.post(route, body | more, 400)
        assert "Choose from: openai:scripted, openai:other." in refusal["detail"]
    assert operator.all("conversations/") == []


def test_a_change_reaches_the_next_turn_of_a_run_at_work_and_its_critic(ws, model, other):
    def change(request):
        (conversation,) = ws.api.all("conversations/")
        ws.api.patch(f"conversations/{conversation['id']}/", {"model": other.name})
        return use("list_files")

    model.script(change, finish())
    run = start(ws).completes()
    assert asked(model.requests) == ["scripted", "other"]
    assert asked(model.critiques) == ["other"]
    (event,) = [each for each in run.events if each["type"] == "conversation.changed"]
    assert event["actor"] == "ada"
    assert event["data"] == {"model": other.name}


def test_a_change_ends_the_wait_for_the_old_model_and_forgets_its_limit(ws, ada, model, other):
    model.script(Fail(429, headers={"Retry-After": "600"}), ASK)
    run = start(ws).reaches("sleeping")
    Run.objects.update(request_limit=20_000)
    submit(ada, f"/runs/{run.id}/", other.name)
    run.card("question")
    assert asked(model.requests)[-1] == "other"
    assert Run.objects.get().request_limit is None


def test_an_agents_own_model_comes_before_the_conversations(idle_ws, other):
    start(idle_ws, model=other.name, effort="high")
    run = Run.objects.get()
    assert model_for(run, Agent(model="")).name == other.name
    assert model_for(run, None).effort == "high"
    assert model_for(run, Agent(model="openai:scripted")).name == "openai:scripted"


def test_a_conversation_whose_model_was_removed_asks_no_other_model(ws, model, other):
    model.script(ASK, finish())
    run = start(ws, model=other.name)
    run.card("question")
    assert "cannot go on until someone chooses another model there: “Go”" in str(
        dependents.of_model(other)
    )
    other.delete()
    run.choose("answer", "question", comment="That one")
    assert "no longer set up" in str(run.card("question"))
    assert len(model.requests) == 1
    ws.api.post("runs/", {"conversation": run.conversation, "goal": "More"}, 400)
    run.set_level(model=None)
    run.say("Try again").completes()


def test_a_fork_keeps_the_choice_unless_it_is_given_another(idle_ws, other, sandbox):
    route = f"conversations/{start(idle_ws, model=other.name, effort='low').conversation}/fork/"
    assert idle_ws.api.post(route, {}, 201)["model"] == other.name
    changed = idle_ws.api.post(route, {"model": "openai:scripted"}, 201)
    assert changed["model"] == "openai:scripted"
    assert changed["effort"] == "low"


def test_a_fork_whose_model_was_removed_offers_another(idle_ws, ada, other, sandbox):
    source = start(idle_ws, model=other.name).conversation
    fork = idle_ws.api.post(f"conversations/{source}/fork/", {}, 201)["id"]
    other.delete()
    assert "no longer set up" in ada.get(f"/conversations/{fork}/").text
    submit(ada, f"/conversations/{fork}/", "Send", text="Go on")
    assert Run.objects.get(conversation=fork).conversation.model == ""


def test_a_run_shows_how_full_its_context_is_and_its_cached_share(ws, ada, model, other):
    model.script(Say(calls=[ASK], usage=(4900, 100)))
    run = start(ws, model=other.name)
    run.card("question")
    assert run.data["context"] == {"model": other.name, "tokens": 5000, "window": 50000}
    assert run.data["input_tokens"] == 4900
    Run.objects.update(cached_tokens=2450)
    page = words_of(ada.get(f"/runs/{run.id}/").text)
    assert "10% full 5,000 / 50,000" in page
    assert "50% of the input came from the cache" in page
