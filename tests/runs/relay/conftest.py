from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

from runs.planners.model.settings import ModelChoice
from tests.support.model import FORMATS
from tests.support.relay import TOKEN, Meter, relaying

KEY = "sk-the/real-key-0123456789"
_HELLO = [{"role": "user", "content": "Hello"}]
# For each of the scripted model's formats: the path, the header for the key, and a request.
ASKS = {
    "openai": ("/v1/chat/completions", "Authorization", {"messages": _HELLO, "stream": True}),
    "responses": ("/v1/responses", "Authorization", {"input": _HELLO, "stream": True}),
    "anthropic": ("/v1/messages", "x-api-key", {"messages": _HELLO, "stream": True}),
    "gemini": (
        "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse",
        "x-goog-api-key",
        {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]},
    ),
}


@dataclass
class Agent:
    """What speaks to the relay in one format."""

    format: str
    choice: ModelChoice
    client: httpx.Client
    meter: Meter

    def request(self, path=None, key=TOKEN, **fields):
        usual_path, header, body = ASKS[self.format]
        named = {} if self.format == "gemini" else {"model": self.choice.bare_name}
        headers = {header: f"Bearer {key}" if header == "Authorization" else key} if key else {}
        body = body | named | fields
        return self.client.build_request("POST", path or usual_path, headers=headers, json=body)

    def ask(self, path=None, key=TOKEN, stream=False, **fields):
        return self.client.send(self.request(path, key, **fields), stream=stream)


@pytest.fixture
def agent_for(model_server):
    with ExitStack() as stack:

        def make(format, address=None, **settings):
            name, path = FORMATS[format]
            choice = ModelChoice(name, address or model_server.url + path, KEY, **settings)
            url = stack.enter_context(relaying(choice, meter := Meter()))
            client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
            return Agent(format, choice, client, meter)

        yield make


@pytest.fixture(params=ASKS)
def agent(request, agent_for):
    return agent_for(request.param, input_price=1, output_price=10, cached_price=0.5)
