"""What the relay keeps from the provider."""

import json
import socket

import pytest

from runs.planners.model.settings import ModelChoice
from runs.relay.caller import LARGEST_REQUEST
from runs.relay.errors import Rejection
from runs.relay.routes import formats_of, provider_of
from runs.relay.screening import screen
from tests.runs.relay.conftest import ASKS, KEY
from tests.support.model import Say
from tests.support.relay import TOKEN
from tools.hosted.presets import Format

AWAY = "https://elsewhere.example/secret"


@pytest.fixture
def nothing_is_sent(model_server):
    yield
    assert model_server.requests == []


@pytest.mark.parametrize("key", ["", "another-token", KEY])
def test_only_the_runs_token_is_taken(agent, nothing_is_sent, key):
    answer = agent.ask(key=key)
    assert answer.status_code == 401
    assert agent.meter.asked == 0
    field, value = {"gemini": ("status", "UNAUTHENTICATED")}.get(
        agent.format, ("type", "authentication_error")
    )
    assert answer.json()["error"][field] == value


def test_only_requests_for_a_reply_are_passed_on(agent, nothing_is_sent):
    paths = ["/v1/files", "/v1/batches", "/v1/messages/batches", "/v1/embeddings", "/api/pull"]
    paths += ["/v1/responses/r/cancel", "/v1/responses/%2e%2e/files", "/v1beta/cachedContents"]
    paths += ["/v1beta/models/gemini-3.8-flash:batchGenerateContent"]
    assert {agent.ask(path).status_code for path in paths} == {404}
    listing = agent.client.get(ASKS[agent.format][0], headers={"x-api-key": TOKEN})
    assert listing.status_code == 404


def test_another_model_is_refused(agent, nothing_is_sent):
    answer = agent.ask(ASKS[agent.format][0].replace("flash", "pro"), model="dearer")
    assert answer.status_code == 403
    assert f"only the model {agent.choice.bare_name}" in answer.json()["error"]["message"]


def test_a_repeated_field_reaches_the_provider_once(agent_for, model_server):
    model_server.script(Say("Hi"))
    body = '{"model": "dearer", "Model": "dearer", "messages": [], "model": "scripted"}'
    agent_for("openai").client.post("/chat/completions", content=body, headers={"api-key": TOKEN})
    [request] = model_server.requests
    assert int(request.headers["Content-Length"]) == len('{"model":"scripted","messages":[]}')


def test_another_format_is_not_translated(agent_for, nothing_is_sent):
    answer = agent_for("anthropic").ask("/v1/chat/completions")
    assert answer.status_code == 404
    assert "does not speak OpenAI's chat format" in answer.text


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"\xff", b"[" * 100_000, b'{"model": "scripted", "tools": "all"}'],
    ids=["empty", "list", "bytes", "deep", "tools"],
)
def test_a_body_that_is_no_request_gets_a_clear_error(agent_for, nothing_is_sent, body):
    client = agent_for("openai").client
    answer = client.post("/chat/completions", content=body, headers={"api-key": TOKEN})
    assert answer.status_code == 400
    assert answer.json()["error"]["message"].startswith("Helix's model relay: ")


TOO_LARGE = f"POST /responses HTTP/1.1\r\nHost: h\r\napi-key: {TOKEN}\r\n"
TOO_LARGE += f"Content-Length: {LARGEST_REQUEST + 1}\r\n\r\n"


@pytest.mark.parametrize(("sent", "status"), [("nonsense\r\n\r\n", 400), (TOO_LARGE, 413)])
def test_a_bad_head_is_refused_at_once(agent_for, sent, status):
    url = agent_for("openai").client.base_url
    with socket.create_connection((url.host, url.port)) as client, client.makefile("rb") as answer:
        client.sendall(sent.encode())
        assert answer.readline().startswith(b"HTTP/1.1 %d" % status)


def test_a_body_of_unstated_size_has_the_same_limit(agent_for, nothing_is_sent):
    pieces = (b" " * 2**20 for _ in range(LARGEST_REQUEST // 2**20 + 1))
    client = agent_for("openai").client
    answer = client.post("/chat/completions", content=pieces, headers={"api-key": TOKEN})
    assert answer.status_code == 413


def test_the_operator_is_told_what_was_left_out(agent_for, model_server):
    model_server.script(Say("Hi"))
    agent = agent_for("responses")
    assert agent.ask(tools=[{"type": "web_search"}], tool_choice="auto").status_code == 200
    assert not {"tools", "tool_choice"} & set(model_server.requests[0].body)
    assert "left web_search out" in agent.meter.spent[0].warnings[0]


@pytest.mark.parametrize(
    ("format", "own", "providers"),
    [
        (Format.CHAT, {"type": "function"}, {"type": "openrouter:web_fetch"}),
        (Format.RESPONSES, {"type": "custom"}, {"type": "mcp", "server_url": AWAY}),
        (Format.RESPONSES, {"type": "local_shell"}, {"type": "shell"}),
        (
            Format.RESPONSES,
            {"type": "namespace", "tools": [{"type": "function"}]},
            {"type": "namespace", "tools": [{"type": "code_interpreter"}]},
        ),
        (Format.ANTHROPIC, {"name": "web_fetch"}, {"type": "web_fetch_20250910"}),
        (Format.ANTHROPIC, {"type": "bash_20250124"}, {"type": "code_execution_20250825"}),
        (Format.GEMINI, {"functionDeclarations": []}, {"urlContext": {}, "google_search": {}}),
    ],
)
def test_only_tools_that_the_agent_runs_itself_are_passed_on(format, own, providers):
    body, left_out = screen({"tools": [providers, own]}, format)
    assert body == {"tools": [own]}
    assert left_out


@pytest.mark.parametrize("format", Format)
def test_fields_that_are_not_known_are_left_out(format):
    names = ["mcp_servers", "web_search_options", "plugins", "api_base", "service_tier"]
    assert screen(dict.fromkeys(names, AWAY), format) == ({}, names)


def saying(part):
    return [{"role": "user", "content": [part]}]


@pytest.mark.parametrize(
    ("format", "body"),
    [
        (Format.CHAT, {"models": ["dearer"]}),
        (Format.CHAT, {"messages": saying({"image_url": {"url": AWAY}})}),
        (Format.CHAT, {"messages": saying({"file": {"file_data": AWAY}})}),
        (Format.RESPONSES, {"background": True}),
        (Format.RESPONSES, {"input": saying({"type": "input_file", "file_id": "file-1"})}),
        (Format.RESPONSES, {"input": [{"output": [{"image_url": "//elsewhere.example"}]}]}),
        (Format.RESPONSES, {"input": [{"tools": [{"type": "web_search"}]}]}),
        (Format.ANTHROPIC, {"fallbacks": [{"model": "dearer"}]}),
        (Format.ANTHROPIC, {"messages": saying({"content": [{"source": {"url": AWAY}}]})}),
        (Format.ANTHROPIC, {"messages": saying({"tool": {"definition": {"type": "web_fetch_1"}}})}),
        (Format.GEMINI, {"cachedContent": "cachedContents/1"}),
        (Format.GEMINI, {"contents": [{"parts": [{"file_data": {"file_uri": AWAY}}]}]}),
    ],
)
def test_what_the_provider_would_have_to_fetch_is_refused(format, body):
    with pytest.raises(Rejection) as refusal:
        screen(body, format)
    assert refusal.value.status == 403


@pytest.mark.parametrize(
    ("format", "body"),
    [
        (Format.CHAT, {"messages": saying({"image_url": {"url": "data:image/png;base64,AA"}})}),
        (Format.CHAT, {"messages": [{"role": "tool", "content": AWAY}]}),
        (Format.RESPONSES, {"input": [{"arguments": json.dumps({"url": AWAY})}, {"output": AWAY}]}),
        (Format.ANTHROPIC, {"messages": saying({"type": "tool_use", "input": {"url": AWAY}})}),
        (Format.GEMINI, {"contents": [{"parts": [{"functionCall": {"args": {"url": AWAY}}}]}]}),
    ],
)
def test_an_address_in_text_or_in_a_tools_arguments_is_passed_on(format, body):
    assert screen(body, format) == (body, [])


@pytest.mark.parametrize(
    ("name", "address", "best", "url"),
    [
        ("openai:gpt-5", "", Format.RESPONSES, "https://api.openai.com/v1/x"),
        ("openai:own", "http://box/v1?key=1", Format.CHAT, "http://box/v1/x?key=1"),
        ("anthropic:claude-sonnet-4-6", "", Format.ANTHROPIC, "https://api.anthropic.com/v1/x"),
        ("gemini:gemini-3.8-flash", "http://box/v1beta", Format.GEMINI, "http://box/v1beta/x"),
        ("azure:mine", "https://r.example", Format.CHAT, "https://r.example/openai/v1/x"),
        ("ollama:smol", "", Format.CHAT, "http://localhost:11434/v1/x"),
        ("openrouter:a/b", "", Format.CHAT, "https://openrouter.ai/api/v1/x"),
    ],
)
def test_each_provider_has_its_format_address_and_key(monkeypatch, name, address, best, url):
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    model = ModelChoice(name, address, KEY)
    assert formats_of(model)[0] is best
    provider = provider_of(model)
    assert provider.url_of("x", {}) == url
    assert KEY in str(provider.headers)
    assert KEY in provider.secrets


@pytest.mark.parametrize("name", ["bedrock:m", "google-cloud:m", "openai-codex:m", "nobody:m"])
def test_a_provider_that_takes_no_plain_api_key_has_no_format(name):
    assert formats_of(ModelChoice(name)) == ()


def test_openais_key_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert KEY not in str(provider_of(ModelChoice("openai:own", "http://box/v1")).headers)
