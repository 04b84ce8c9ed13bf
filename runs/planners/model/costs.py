"""What a reply cost, and warnings if its token counts are missing or suspiciously low."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from genai_prices.types import PriceCalculation
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from runs.planners.base import Thought
from runs.planners.model import cautions
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice

ESTIMATED = "The model's server reported no usage, so tokens and cost are estimated."
UNPRICED = (
    "The price of {name} is not known, so its cost counts as 0. Set it on the Models page, or with "
    "HELIX_MODEL_INPUT_PRICE and HELIX_MODEL_OUTPUT_PRICE."
)
_BYTES_PER_TOKEN = 4
# The usual prices of cached tokens, as shares of the price of input.
_TO_READ, _TO_WRITE, _TO_WRITE_FOR_AN_HOUR = 0.1, 1.25, 2.0


def account(
    thought: Thought, response: ModelResponse, request: Request, model: ModelChoice
) -> Thought:
    usage = response.usage
    warnings = []
    if not usage.input_tokens:
        said = sum(
            len(str(getattr(p, "args", None) or getattr(p, "content", ""))) for p in response.parts
        )
        usage = estimate(request.size, said)
        warnings.append(ESTIMATED)
    elif cautions.was_partly_read(request, usage.input_tokens):
        warnings.append(cautions.TRUNCATED)
    return priced(replace(thought, warnings=warnings), replace(response, usage=usage), model)


def estimate(sent: int, said: int) -> RequestUsage:
    """Guess the tokens from the sizes of a request and of its reply."""
    return RequestUsage(
        input_tokens=sent // _BYTES_PER_TOKEN, output_tokens=said // _BYTES_PER_TOKEN + 1
    )


def priced(thought: Thought, response: ModelResponse, model: ModelChoice) -> Thought:
    """Return the thought with the response's tokens and their cost."""
    usage, warnings = response.usage, list(thought.warnings)
    cost = _cost(response, model)
    if cost is None and not model.is_local:
        warnings.append(UNPRICED.format(name=model.name))
    return replace(
        thought,
        model=model.name,
        window=model.window,
        input_tokens=usage.input_tokens,
        cached_tokens=usage.cache_read_tokens,
        output_tokens=usage.output_tokens,
        cost_usd=cost or 0,
        warnings=warnings,
    )


def _cost(response: ModelResponse, model: ModelChoice) -> float | None:
    usage = response.usage
    if model.input_price is not None or model.output_price is not None:
        output = usage.output_tokens * (model.output_price or 0)
        return (_typed_input_cost(response, model) + output) / 1_000_000
    if usage.cost is not None:  # OpenRouter says what it charged
        return float(usage.cost)
    listed = _listed(response, model)
    return float(listed.total_price) if listed else None


def _typed_input_cost(response: ModelResponse, model: ModelChoice) -> float:
    """Cached tokens cost the share of the typed price that they cost in the price list."""
    usage, price = response.usage, model.input_price or 0
    if model.cached_price is None and (usage.cache_read_tokens or usage.cache_write_tokens):
        uncached = replace(response, usage=RequestUsage(input_tokens=usage.input_tokens))
        actual, full = _listed(response, model), _listed(uncached, model)
        if actual and full and full.input_price:
            return usage.input_tokens * price * float(actual.input_price / full.input_price)
    read, for_an_hour = usage.cache_read_tokens, usage.cache_write_1h_tokens
    fresh = usage.input_tokens - read - usage.cache_write_tokens
    written = (usage.cache_write_tokens - for_an_hour) * _TO_WRITE
    written += for_an_hour * _TO_WRITE_FOR_AN_HOUR
    read_price = price * _TO_READ if model.cached_price is None else model.cached_price
    return (max(fresh, 0) + written) * price + read * read_price


def _listed(response: ModelResponse, model: ModelChoice) -> PriceCalculation | None:
    # A server may answer with a name of its own, which no price list knows.
    for name in (response.model_name, model.bare_name):
        if name and _is_listed(name, response.provider_name, response.provider_url):
            with suppress(LookupError, AssertionError, ValueError):
                return replace(response, model_name=name).cost()
    return None


@lru_cache(maxsize=256)
def _is_listed(name: str, provider: str | None, url: str | None) -> bool:
    """Finding that a name is not there takes a search of the whole list."""
    try:
        ModelResponse([], model_name=name, provider_name=provider, provider_url=url).cost()
    except LookupError:
        return False
    except (AssertionError, ValueError):
        pass
    return True
