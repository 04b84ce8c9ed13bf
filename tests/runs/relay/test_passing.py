"""What reaches the provider, what comes back, and what is counted."""

import json
import threading

import httpx
import pytest

from runs.planners.model.costs import ESTIMATED
from tests.runs.relay.conftest import ASKS, KEY
from tests.support.http import Handler, serving
from tests.support.model import Fail, Say
from tests.support.relay import TOKEN
from tests.support.waiting import until


def read_until(pieces, wanted):
    seen = ""
    while wanted not in seen:
        seen += next(pieces)


def test_the_provider_gets_the_real_key_and_never_the_token(agent, model_server):
    model_server.script(Say("aaabbbccc"))
    answer = agent.ask()
    assert answer.status_code == 200
    assert "bbb" in answer.text
    [request] = model_server.requests
    assert request.path == ASKS[agent.format][0]
    assert KEY in str(request.headers)
    assert TOKEN not in str(request.headers)


def test_a_path_needs_no_version(agent, model_server):
    model_server.script(Say("Hi"))
    versioned = ASKS[agent.format][0]
    assert agent.ask("/" + versioned.split("/", 2)[2]).status_code == 200
    assert model_server.requests[0].path == versioned


def test_gemini_takes_the_token_in_the_query(agent_for, model_server):
    model_server.script(Say("Hi"))
    answer = agent_for("gemini").ask(f"{ASKS['gemini'][0]}&key={TOKEN}", key="")
    assert answer.status_code == 200
    assert TOKEN not in model_server.requests[0].path


def test_a_streams_tokens_are_counted_and_priced(agent, model_server):
    model_server.script(Say("Hi", usage=(1000, 50), cached=400))
    agent.ask()
    [spent] = agent.meter.spent
    assert (spent.input_tokens, spent.cached_tokens, spent.output_tokens) == (1000, 400, 50)
    assert spent.cost_usd == pytest.approx((600 * 1 + 400 * 0.5 + 50 * 10) / 1e6)
    assert spent.warnings == []


def test_a_known_model_costs_its_listed_price(agent_for, model_server):
    model_server.script(Say("Hi", usage=(1000, 100)))
    agent = agent_for("anthropic")
    agent.ask()
    assert agent.meter.spent[0].cost_usd == pytest.approx((1000 * 3 + 100 * 15) / 1e6)


WHOLE_ANSWERS = {
    "openai": {"usage": {"prompt_tokens": 70, "completion_tokens": 9}},
    "responses": {"usage": {"input_tokens": 70, "output_tokens": 9}},
    "anthropic": {
        "usage": {"input_tokens": 20, "cache_creation_input_tokens": 50, "output_tokens": 9}
    },
    "gemini": [
        {"usageMetadata": {"promptTokenCount": 70}},
        {"usageMetadata": {"candidatesTokenCount": 4, "thoughtsTokenCount": 5}},
    ],
}


def test_an_answer_that_is_not_streamed_is_unchanged_and_counted(agent, model_server):
    body = json.dumps(WHOLE_ANSWERS[agent.format], indent=1).encode()
    model_server.script(Fail(200, raw=body))
    assert agent.ask().content == body
    [spent] = agent.meter.spent
    assert (spent.input_tokens, spent.output_tokens) == (70, 9)


def test_a_compaction_by_the_provider_is_counted_too(agent_for, model_server):
    reply = {"input_tokens": 20, "output_tokens": 9}
    iterations = [{"type": "compaction", "input_tokens": 900, "output_tokens": 50}, reply]
    body = {"usage": {**reply, "iterations": iterations}}
    model_server.script(Fail(200, raw=json.dumps(body).encode()))
    agent = agent_for("anthropic")
    agent.ask()
    [spent] = agent.meter.spent
    assert (spent.input_tokens, spent.output_tokens) == (920, 59)


@pytest.mark.parametrize("asks", [True, False])
def test_a_chats_usage_is_always_asked_for_but_shown_only_on_request(agent_for, model_server, asks):
    model_server.script(Say("Hi"))
    answer = agent_for("openai").ask(stream_options={"include_usage": asks})
    assert model_server.requests[0].body["stream_options"] == {"include_usage": True}
    assert ("prompt_tokens" in answer.text) == asks
    assert answer.text.endswith("data: [DONE]\n\n")


def test_usage_that_is_not_reported_is_estimated(agent, model_server):
    model_server.script(Say("word" * 300, usage=None))
    agent.ask()
    [spent] = agent.meter.spent
    assert spent.input_tokens > 10
    assert spent.output_tokens == 301
    assert spent.warnings == [ESTIMATED]


@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_text_arrives_at_once_and_a_hang_up_is_counted(agent_for, model_server, format):
    hold = threading.Event()
    model_server.script(Say("a" * 400 + "b" * 400 + "c" * 400, hold=hold))
    agent = agent_for(format)
    answer = agent.ask(stream=True)
    read_until(pieces := answer.iter_text(), "c" * 400)
    assert agent.meter.spent == []
    pieces.close()
    answer.close()
    until(lambda: agent.meter.spent)
    hold.set()
    [spent] = agent.meter.spent
    assert spent.input_tokens > 10
    assert spent.output_tokens == 301
    assert agent.meter.failures == []


def test_a_request_waits_for_the_meter(agent_for, model_server):
    model_server.script(Say("Hi"))
    agent = agent_for("openai")
    agent.meter.open.clear()
    asking = threading.Thread(target=agent.ask)
    asking.start()
    until(lambda: agent.meter.asked)
    assert model_server.requests == []
    agent.meter.open.set()
    asking.join()
    assert len(model_server.requests) == 1


def test_a_held_request_that_the_agent_gave_up_is_not_sent(agent_for, model_server):
    agent = agent_for("openai")
    agent.meter.open.clear()
    agent.client.timeout = httpx.Timeout(60, read=0.05)
    with pytest.raises(httpx.ReadTimeout):
        agent.ask()
    until(lambda: agent.meter.spent)
    assert agent.meter.spent[0].input_tokens == 0
    assert model_server.requests == []


def test_a_refusal_by_the_meter_reaches_the_agent(agent, model_server):
    agent.meter.refusal = "The run has ended."
    answer = agent.ask()
    assert answer.status_code == 403
    assert "The run has ended." in answer.json()["error"]["message"]
    assert model_server.requests == []
    assert agent.meter.spent == []


def test_counting_a_prompts_tokens_uses_no_turn(agent_for, model_server):
    model_server.script(Fail(200, raw=b'{"input_tokens": 7}'))
    agent = agent_for("anthropic")
    assert agent.ask("/v1/messages/count_tokens").json() == {"input_tokens": 7}
    assert agent.meter.asked == 0


def test_a_providers_error_is_passed_on_without_the_key(agent, model_server):
    headers = {"Retry-After": "7", "X-Echo": KEY, "Set-Cookie": "account=1"}
    model_server.script(Fail(429, f"Slow down, {KEY}.", headers))
    answer = agent.ask()
    assert answer.status_code == 429
    assert answer.json()["error"]["message"] == "Slow down, [redacted]."
    assert answer.headers["retry-after"] == "7"
    assert not {"x-echo", "set-cookie"} & set(answer.headers)
    assert agent.meter.failures == [
        f"The model {agent.choice.name} answered 429: Slow down, [redacted]."
    ]
    assert agent.meter.spent[0].cost_usd == 0


def test_no_part_of_a_refused_key_comes_back(agent, model_server):
    model_server.script(Fail(401, f"Incorrect key: sk-****{KEY[-4:]}"))
    answer = agent.ask()
    assert answer.status_code == 401
    assert KEY[-4:] not in answer.text
    assert "refused the API key" in agent.meter.failures[0]
    assert "Incorrect key" in agent.meter.failures[0]


def test_a_redirect_is_not_followed(agent_for, model_server):
    model_server.script(Fail(307, headers={"Location": f"{model_server.url}/v1/chat/completions"}))
    answer = agent_for("openai").ask()
    assert answer.status_code == 502
    assert len(model_server.requests) == 1


def streaming(*pieces):
    class Stream(Handler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
            self.wfile.write(b"Transfer-Encoding: chunked\r\n\r\n")
            for piece in pieces:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece.encode()))

    return serving(Stream)


@pytest.mark.parametrize("spelt", [KEY, KEY.replace("/", r"\/")])
def test_a_key_in_a_stream_is_hidden_even_if_it_comes_in_pieces(agent_for, spelt):
    with streaming(
        'data: {"error": {"message": "Bad ' + spelt[:9], spelt[9:] + '"}}\n\n', ""
    ) as at:
        agent = agent_for("openai", at)
        assert agent.ask().text == 'data: {"error": {"message": "Bad [redacted]"}}\n\n'
    assert agent.meter.failures[0].endswith("reported an error: Bad [redacted]")


def test_a_stream_that_breaks_off_does_not_look_complete(agent_for):
    with streaming('data: {"choices": [{"delta": {"content": "Half of it"}}]}\n\n') as address:
        agent = agent_for("openai", address)
        with pytest.raises(httpx.RemoteProtocolError):
            agent.ask()
    assert agent.meter.spent[0].output_tokens == 3
    assert "gave no usable answer" in agent.meter.failures[0]


def test_a_server_that_hangs_up_is_reported(agent_for):
    with serving(lambda client, *_: None) as address:
        agent = agent_for("anthropic", address)
        answer = agent.ask()
    assert answer.status_code == 502
    assert answer.json()["error"]["type"] == "api_error"
    assert "gave no usable answer" in agent.meter.failures[0]
