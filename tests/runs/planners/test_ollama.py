"""Ollama, which drops what does not fit its context and does not say so."""

import pytest

from runs.planners.model.request import Function
from runs.planners.model.settings import ModelChoice
from tests.support.asking import LOOK, ask, choice_of
from tests.support.model import Say, finish, use

GOAL = "Count the lighthouses"
ON_OLLAMA = pytest.mark.parametrize("model", ["ollama"], indirect=True)


@pytest.fixture(autouse=True)
def always_looks(model_server):
    model_server.otherwise = use("look")


@ON_OLLAMA
@pytest.mark.parametrize(("context", "warnings"), [(4096, 1), (8192, 0)])
def test_the_goal_outlasts_a_context_that_fills_faster_than_expected(ws, model, context, warnings):
    model.ollama.context = context
    for number in range(12):
        ws.write(str(number), f"{number:02}" * 1000)
        model.script(use("read_file", path=str(number)))
    model.script(finish())
    run = ws.start(goal=GOAL).completes()
    dropped = [GOAL not in "".join(request.said_by("user")) for request in model.requests]
    assert any(dropped) or context == 4096  # there, the tools leave little room for figures
    assert all(GOAL in request.text for request in model.requests)
    assert len(run.data["warnings"]) == warnings
    assert all("4,096 tokens" in warning for warning in run.data["warnings"])


@ON_OLLAMA
def test_a_reply_to_a_prompt_that_was_cut_is_not_used(ws, model):
    model.ollama.context = 8192
    ws.write("figures", "1 " * 4000)
    cut = Say(calls=[use("list_files")], usage=(8192, 20))
    model.script(use("read_file", path="figures"), cut, finish())
    run = ws.start(goal=GOAL).completes()
    assert [call["tool"] for call in run.calls] == ["read_file"]
    assert model.requests[2].tokens < model.requests[1].tokens


def test_a_context_that_ollama_does_not_give_is_not_believed(model_server):
    model_server.ollama.context = 16_384
    choice = choice_of(model_server, "ollama", context=64_000)
    (warning,) = ask(choice).thought.warnings
    assert choice.window == 16_384
    assert "16,384 tokens, not the 64,000" in warning


@pytest.mark.parametrize(
    ("own", "set_here", "sent"),
    [("", {}, 0.8), ("top_k  20\ntemperature  0.6", {}, 0.6), ("", {"temperature": 0}, 0)],
)
def test_the_models_own_temperature_holds_unless_one_is_set(model_server, own, set_here, sent):
    model_server.ollama.parameters = own
    ask(choice_of(model_server, "ollama", settings=set_here))
    assert model_server.requests[0].body["temperature"] == sent


@pytest.mark.parametrize(
    ("can", "sees", "effort"), [("vision", True, None), ("thinking", False, "high")]
)
def test_sight_and_effort_follow_the_models_capabilities(model_server, can, sees, effort):
    model_server.ollama.capabilities = ("tools", can)
    choice = choice_of(model_server, "ollama", effort="xhigh")
    ask(choice)
    assert choice.sees_images == sees
    assert model_server.requests[0].body.get("reasoning_effort") == effort


def test_a_forced_plan_is_no_sign_of_a_small_context(model_server):
    model_server.ollama.context = 32_768
    unsent = Function("other", "A long description. " * 1000, LOOK.schema)
    model_server.script(Say("{}"))
    reply = ask(choice_of(model_server, "ollama"), functions=[LOOK, unsent], insist_on="look")
    assert reply.thought.warnings == []


def test_a_model_about_which_ollama_says_nothing_is_still_asked(model_server):
    assert ask(ModelChoice("ollama:behind-a-proxy", model_server.url)).proposals
