"""Counting what a reply used, from its events as they pass or from its whole body."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from runs.planners.base import Thought
from runs.planners.model import costs
from runs.planners.model.settings import ModelChoice
from runs.relay.requests import ModelRequest
from runs.relay.routes import Provider
from tools.hosted.presets import Format

# For each format: whose way of reporting usage it has in genai-prices, and the field for it.
_REPORTS = {
    Format.CHAT: ("openai", "chat", "usage"),
    Format.RESPONSES: ("openai", "responses", "usage"),
    Format.ANTHROPIC: ("anthropic", "default", "usage"),
    Format.GEMINI: ("google", "default", "usageMetadata"),
}
# The fields in which the model's own output arrives.
_OUTPUT = (
    *("content", "text", "delta", "arguments", "args", "input", "partial_json"),
    *("thinking", "reasoning", "reasoning_content"),
)


class Tally:
    def __init__(self, request: ModelRequest) -> None:
        self._request = request
        self._usage: dict[str, Any] = {}
        self._said = 0  # characters
        self.is_charged = False  # whether the provider may have begun to work
        self.is_whole = False  # whether the reply came to its end

    def add(self, event: dict[str, Any]) -> None:
        field = _REPORTS[self._request.format][2]
        for holder in (event, event.get("message"), event.get("response")):
            if isinstance(holder, dict) and isinstance(usage := holder.get(field), dict):
                # Later figures are totals so far, but need not repeat the earlier ones.
                self._usage |= {name: value for name, value in usage.items() if value}
        kind = str(event.get("type"))
        if not kind.startswith("response.") or kind.endswith(".delta"):  # the rest are repeats
            self._said += _size_of_output(event)

    def spent(self, model: ModelChoice, provider: Provider) -> Thought:
        if not self.is_charged:
            return Thought(model=model.name, window=model.window)
        usage, warnings = self._reported(provider), []
        guess = costs.estimate(len(self._request.body), self._said)
        if not usage.input_tokens:
            usage = guess
            warnings = [costs.ESTIMATED] if self.is_whole else []
        elif not self.is_whole:
            usage.output_tokens = max(usage.output_tokens, guess.output_tokens)
        response = ModelResponse(
            [],
            usage=usage,
            model_name=model.bare_name,
            provider_name=provider.name,
            provider_url=str(provider.address),
        )
        return costs.priced(Thought(warnings=warnings), response, model)

    def _reported(self, provider: Provider) -> RequestUsage:
        maker, flavor, field = _REPORTS[self._request.format]
        zeros = {"input_tokens": 0, "output_tokens": 0, "completion_tokens": 0}
        body = {"model": "", "modelVersion": "", field: zeros | _with_compactions(self._usage)}
        usage = RequestUsage()
        with suppress(ValueError):  # it has reported none, or nonsense
            reader = get_snapshot().find_provider(None, maker, None)
            counts = vars(reader.extract_usage(body, api_flavor=flavor)[1])
            usage = RequestUsage(**{name: count for name, count in counts.items() if count})
        if provider.name == "openrouter" and isinstance(cost := self._usage.get("cost"), float):
            usage.cost = Decimal(str(cost))
        return usage


def _with_compactions(usage: dict[str, Any]) -> dict[str, Any]:
    """Anthropic leaves the tokens of a compaction out of its totals, but charges for them."""
    totals = dict(usage)
    for iteration in usage.get("iterations", ()):
        if iteration.get("type") == "compaction":
            for name, count in iteration.items():
                if name.endswith("_tokens") and count:
                    totals[name] = totals.get(name, 0) + count
    return totals


def _size_of_output(value: object, name: str = "") -> int:
    if isinstance(value, dict) and name not in ("args", "input"):
        return sum(_size_of_output(inner, inner_name) for inner_name, inner in value.items())
    if isinstance(value, list):
        return sum(_size_of_output(inner, name) for inner in value)
    return len(str(value)) if value and name in _OUTPUT else 0
