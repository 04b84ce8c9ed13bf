"""Which formats a model's server speaks, where it is, and the credentials that it takes."""

import base64
from dataclasses import dataclass, field
from typing import Any

import httpx

from runs.planners.model.settings import ModelChoice
from tools.hosted.presets import Format

_OPENAIS = (Format.CHAT, Format.RESPONSES)
_ONLY_CHAT = (
    *("alibaba", "cerebras", "crusoe", "deepseek", "fireworks", "heroku", "moonshotai", "nebius"),
    *("openai-chat", "otari", "ovhcloud", "sambanova", "snowflake", "stav", "together", "zai"),
)
_FORMATS: dict[str, tuple[Format, ...]] = {
    "anthropic": (Format.ANTHROPIC,),
    "google": (Format.GEMINI,),
    **dict.fromkeys(_ONLY_CHAT, (Format.CHAT,)),
    **dict.fromkeys(("openai-responses", "azure-responses", "meta"), (Format.RESPONSES,)),
    **dict.fromkeys(("openai", "azure", "litellm", "vercel", "vllm"), _OPENAIS),
    **dict.fromkeys(("ollama", "openrouter"), (*_OPENAIS, Format.ANTHROPIC)),
}


@dataclass(frozen=True)
class Provider:
    """A model's server, as Helix's own requests reach it."""

    name: str  # as price lists know it
    address: httpx.URL = field(repr=False)  # ends with the version of its API
    headers: dict[str, str] = field(repr=False)
    key: str = field(repr=False)

    def url_of(self, path: str, query: dict[str, str]) -> httpx.URL:
        whole_path = f"{self.address.path.rstrip('/')}/{path}"
        return self.address.copy_with(path=whole_path).copy_merge_params(query)

    @property
    def secrets(self) -> list[str]:
        """The key, and whatever in the address may be one."""
        user, password = self.address.username, self.address.password
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user else ""
        query = self.address.params.remove("api-version")
        found = [self.key, password or user, basic, *query.values()]
        return [each for each in found if each]


def formats_of(model: ModelChoice) -> tuple[Format, ...]:
    """Return what the model's server speaks, best first. Empty if the relay cannot serve it."""
    if model.provider not in ("openai", "azure"):
        return _FORMATS.get(model.provider, ())
    from runs.planners.model.connecting import route_of  # slow to import

    route = route_of(model)
    if route in ("openai", "openai-responses", "azure-responses"):
        return (Format.RESPONSES, Format.CHAT)
    return _FORMATS["openrouter"] if route == "openrouter" else _OPENAIS


def provider_of(model: ModelChoice) -> Provider:
    """Read the address and the key from the client that Helix itself uses. Raises Unavailable."""
    from openai import AsyncAzureOpenAI  # slow to import

    from runs.planners.model.connecting import connect

    connected: Any = connect(model)
    client, address = connected.client, httpx.URL(connected.base_url)
    if model.provider == "google":
        key = client._api_client.api_key  # Google's client has no public name for it
        return Provider(connected.system, _under(address, "v1beta"), {"x-goog-api-key": key}, key)
    if isinstance(client, AsyncAzureOpenAI):  # its dated API has other paths than OpenAI's
        key = client.api_key
        return Provider(connected.system, _under(address, "v1"), {"api-key": key}, key)
    if model.provider == "anthropic":
        address = _under(address, "v1")
    given = {**client.default_headers, **client.auth_headers}
    headers = {name.lower(): value for name, value in given.items() if _is_needed(name, value)}
    return Provider(connected.system, address, headers, client.api_key or "")


def _under(address: httpx.URL, version: str) -> httpx.URL:
    return address.copy_with(path=f"{address.path.rstrip('/')}/{version}")


def _is_needed(name: str, value: object) -> bool:
    """Leave out the headers that are unset, and those that describe the provider's library."""
    return isinstance(value, str) and not name.lower().startswith(("x-stainless", "user-agent"))
