"""Asking Ollama about a model. Its OpenAI route cannot set the context, and does not report it."""

import re
import time
from typing import Any

import httpx

from runs.planners.model.settings import ModelChoice
from runs.planners.model.traits import Traits

# Ollama's own defaults. Its OpenAI route uses 1.0 for both, even if the model sets its own.
_SAMPLING = {"temperature": 0.8, "top_p": 0.9}
_SECONDS_TO_LOAD = 600
_GOOD_FOR_SECONDS = 60  # Ollama may be restarted with another context


def address_of(choice: ModelChoice) -> str:
    return (choice.base_url or "http://localhost:11434").removesuffix("/v1")


async def study(choice: ModelChoice) -> Traits:
    """Raises httpx.TransportError. What a proxy before Ollama does not pass on stays unknown."""
    headers = {"Authorization": f"Bearer {choice.api_key}"} if choice.api_key else {}
    timeout = httpx.Timeout(_SECONDS_TO_LOAD, connect=5)
    async with httpx.AsyncClient(headers=headers, timeout=timeout) as client:

        async def ask(method: str, route: str) -> dict[str, Any]:
            body = {"model": choice.bare_name} if method == "POST" else None
            return _object(await client.request(method, address_of(choice) + route, json=body))

        shown = await ask("POST", "/api/show")
        if choice.is_in_ollamas_cloud or shown.get("remote_host"):
            context = _trained_context(shown)
        else:
            # The context depends on the server's settings and memory, and is known only once the
            # model is loaded. A request without a prompt loads it.
            await ask("POST", "/api/generate")
            context = _running_context(await ask("GET", "/api/ps"), choice.bare_name)
    numbers = re.findall(r"^(\w+) +(\d+(?:\.\d+)?) *$", str(shown.get("parameters")), re.MULTILINE)
    own = {name: float(value) for name, value in numbers}
    capabilities = shown.get("capabilities") or ["vision"]
    return Traits(
        context=context or int(own.get("num_ctx", 0)) or None,
        sees_images="vision" in capabilities,
        has_effort="thinking" in capabilities,
        sampling={name: own.get(name, usual) for name, usual in _SAMPLING.items()},
        good_until=time.monotonic() + _GOOD_FOR_SECONDS,
    )


def _object(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if response.is_success and isinstance(body, dict) else {}


def _running_context(running: dict[str, Any], name: str) -> int | None:
    names = (name.lower(), f"{name.lower()}:latest")
    ours = [each for each in running.get("models") or () if str(each.get("name")).lower() in names]
    return ours[0].get("context_length") if ours else None


def _trained_context(shown: dict[str, Any]) -> int | None:
    facts = shown.get("model_info") or {}
    return next((value for name, value in facts.items() if name.endswith(".context_length")), None)
