"""Reaching each provider through its real client, and what goes with a request."""

import re
from importlib.util import find_spec

import pytest
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from runs.errors import Invalid
from runs.planners.base import Thought, Unavailable
from runs.planners.model import asking, connecting, providers
from runs.planners.model.costs import UNPRICED, account
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice, configured_model
from tests.support.asking import ask, choice_of, on_the_loop
from tests.support.model import Say, use
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/models.md").read_text()
TABLE = MANUAL.partition("| Prefix |")[2].partition("\n\n")[0]
PREFIXES = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\|(.*?)\|", TABLE, re.MULTILINE)))
LIBRARIES = {
    "bedrock": "boto3",
    "cohere": "cohere",
    "groq": "groq",
    "huggingface": "huggingface_hub",
    "mistral": "mistralai",
    "xai": "xai_sdk",
}


@pytest.fixture(autouse=True)
def always_looks(model_server):
    model_server.otherwise = use("look")


@pytest.mark.parametrize("prefix", PREFIXES)
def test_each_prefix_in_the_manual_makes_a_tool_call(model_server, prefix):
    name = "anthropic/claude-sonnet-4.6" if prefix == "openrouter" else "claude-sonnet-4-6"
    choice = ModelChoice(f"{prefix}:{name}", model_server.url, "scripted-key")
    providers.require_usable("name", choice.name)
    assert connecting.connect(choice).base_url.startswith(model_server.url)
    assert [proposal.tool for proposal in ask(choice).proposals] == ["look"]
    assert "scripted-key" in str(model_server.requests[0].headers)


@pytest.mark.parametrize("prefix", LIBRARIES)
def test_a_provider_that_needs_a_library_says_what_to_install(prefix):
    assert f"`{prefix}`" in MANUAL
    if not find_spec(LIBRARIES[prefix]):
        with pytest.raises(Invalid, match=rf"pip install .pydantic-ai-slim\[{prefix}\]"):
            providers.require_usable("name", f"{prefix}:any")


@pytest.mark.parametrize(
    ("name", "address", "effort", "path"),
    [
        ("openai:qwen3", "/v1", "high", "/v1/chat/completions"),
        ("openai:gpt-5", "/v1", "", "/v1/chat/completions"),
        ("openai:gpt-5.4", "/v1", "", "/v1/chat/completions"),
        ("openai:gpt-5.4", "/v1", "high", "/v1/responses"),
        ("openai:gpt-5.6-sol", "/v1", "", "/v1/responses"),
        ("azure:gpt-5.6-sol", "", "", "/openai/v1/responses"),
        ("azure:mine", "/openai/v1", "", "/openai/v1/chat/completions"),
        ("anthropic:claude-sonnet-4-6", "/v1", "", "/v1/messages"),
        ("google:gemini-3.8-flash", "/v1beta", "", "/v1beta/models/gemini-3.8-flash"),
    ],
)
def test_a_model_is_asked_on_a_route_that_takes_its_tools(
    model_server, name, address, effort, path
):
    ask(ModelChoice(name, model_server.url + address, "key", effort=effort))
    assert model_server.requests[0].path.startswith(path)


def test_openais_key_is_not_sent_to_another_address_in_either_format(model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary")
    for name in ("openai:scripted", "openai:gpt-5.6-sol"):
        ask(ModelChoice(name, model_server.url))
    assert not any("canary" in str(request.headers) for request in model_server.requests)


def test_openrouter_is_recognised_by_its_address():
    choice = ModelChoice("openai:anthropic/claude-sonnet-4.6", "https://openrouter.ai/api/v1", "k")
    assert connecting.connect(choice).system == "openrouter"


@pytest.mark.parametrize(
    ("name", "window", "sees"),
    [
        ("google:gemini-2.5-pro", 200_000, True),
        ("openrouter:anthropic/claude-sonnet-4.6", 200_000, True),
        ("openrouter:deepseek/deepseek-chat", 32_000, False),
        ("openai:gpt-3.5-turbo", 16_385, True),
        ("openai:unheard-of", 32_000, True),
    ],
)
def test_a_models_window_and_sight_are_looked_up(model_server, name, window, sees):
    choice = ModelChoice(name, model_server.url, "key")
    on_the_loop(asking.study(choice))
    assert choice.window == window
    assert choice.sees_images == sees
    assert ModelChoice(name, model_server.url, images=not sees).sees_images != sees


@pytest.mark.parametrize(
    ("format", "sent"),
    [
        ("openai", '"reasoning_effort": "low"'),
        ("responses", '"effort": "low"'),
        ("anthropic", '"effort": "low"'),
        ("gemini", '"LOW"'),
    ],
)
def test_an_effort_is_sent_only_if_it_was_chosen(model_server, format, sent):
    ask(choice_of(model_server, format))
    ask(choice_of(model_server, format, effort="low"))
    assert [sent in request.text for request in model_server.requests] == [False, True]


def test_a_model_that_does_not_reason_is_sent_no_effort(model_server):
    reply = ask(ModelChoice("openai:gpt-4o", model_server.url, effort="high"))
    assert "effort" not in model_server.requests[0].text
    assert reply.thought.warnings == ["The model openai:gpt-4o has no reasoning effort to set."]


@pytest.mark.parametrize(
    ("name", "store"), [("gpt-5.6-sol", False), ("gpt-4o", False), ("mistral-small", None)]
)
def test_openai_is_told_not_to_store_a_request(model_server, name, store):
    ask(ModelChoice(f"openai:{name}", model_server.url))
    assert model_server.requests[0].body.get("store") is store


@pytest.mark.parametrize("name", ["anthropic:claude-sonnet-4-6", "openrouter:anthropic/claude-4.6"])
def test_only_work_on_a_goal_is_cached_and_for_an_hour(model_server, name):
    choice = ModelChoice(name, model_server.url, "key")
    ask(choice, goal="Go")
    ask(choice)
    turn, single = model_server.requests
    assert '"ttl": "1h"' in turn.text
    assert "cache_control" not in single.text


@pytest.mark.parametrize("name", ["anthropic:claude-sonnet-4-6", "ollama:gpt-oss"])
def test_nothing_is_added_to_helixs_instructions(model_server, name):
    ask(ModelChoice(name, model_server.url, "key"))
    assert model_server.requests[0].said_by("system") == ["Help."]


@pytest.mark.parametrize(
    ("format", "prices", "dollars"),
    [
        ("anthropic", {}, 0.057),
        ("anthropic", {"input_price": 6}, 0.114),
        ("anthropic", {"input_price": 6, "cached_price": 3}, 0.33),
        ("openai", {"input_price": 6}, 0.114),
        ("responses", {"input_price": 6, "cached_price": 0}, 0.06),
        ("gemini", {"input_price": 6, "cached_price": 0}, 0.06),
    ],
)
def test_cached_tokens_are_counted_and_cost_less(model_server, format, prices, dollars):
    model_server.script(Say("Hello", usage=(100_000, 0), cached=90_000))
    thought = ask(choice_of(model_server, format, **prices)).thought
    assert thought.input_tokens == 100_000
    assert thought.cached_tokens == 90_000
    assert thought.cost_usd == pytest.approx(dollars)


@pytest.mark.parametrize(
    ("name", "address", "warned"),
    [
        ("ollama:a", "", False),
        ("openai:a", "http://127.0.0.1:8080/v1", False),
        ("openai:a", "http://192.168.1.5/v1", False),
        ("vllm:a", "http://gpu:8000/v1", False),
        ("openai:a", "https://models.example.com/v1", True),
        ("ollama:a-cloud", "", True),
        ("anthropic:a", "", True),
    ],
)
def test_an_unknown_price_is_a_warning_unless_the_model_is_local(name, address, warned):
    response = ModelResponse([], usage=RequestUsage(input_tokens=100))
    thought = account(Thought(), response, Request("", [], ""), ModelChoice(name, address))
    assert thought.warnings == ([UNPRICED.format(name=name)] if warned else [])


def test_settings_from_the_environment_are_checked_and_sent(model, settings, db):
    settings.HELIX_MODEL_SETTINGS = {"temperature": 0.1, "extra_body": {"min_p": 0.05}}
    ask(configured_model())
    assert model.requests[0].body["temperature"] == 0.1
    assert model.requests[0].body["min_p"] == 0.05
    settings.HELIX_MODEL_SETTINGS = {"temprature": 0.1}
    with pytest.raises(Unavailable, match=r"HELIX_MODEL_SETTINGS.*temprature"):
        ask(configured_model())
