"""What a reply cost, and warnings if its token counts are missing or suspiciously low."""

from dataclasses import replace

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from runs.planners.base import Thought
from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice

ESTIMATED = "The model's server reported no usage, so tokens and cost are estimated."
UNPRICED = (
    "The price of {name} is not known, so its cost counts as 0. Set it on the Models page, or with "
    "HELIX_MODEL_INPUT_PRICE and HELIX_MODEL_OUTPUT_PRICE."
)
TRUNCATED = (
    "The model's server read far fewer tokens than it was sent, so its context is probably too "
    "small and it drops the rest. Raise the server's context (OLLAMA_CONTEXT_LENGTH, or -c for "
    "llama.cpp), and tell Helix its size on the Models page or with HELIX_MODEL_CONTEXT."
)
_BYTES_PER_TOKEN = 4


def account(
    thought: Thought, response: ModelResponse, request: Request, model: ModelChoice
) -> Thought:
    usage = response.usage
    sent = request.size // _BYTES_PER_TOKEN
    warnings = []
    if not usage.input_tokens:
        said = sum(
            len(str(getattr(p, "args", None) or getattr(p, "content", ""))) for p in response.parts
        )
        usage = RequestUsage(input_tokens=sent, output_tokens=said // _BYTES_PER_TOKEN + 1)
        warnings.append(ESTIMATED)
    elif sent > 2000 and usage.input_tokens < sent * 0.55:
        warnings.append(TRUNCATED)
    cost = _cost(replace(response, usage=usage), model)
    if cost is None:
        warnings.append(UNPRICED.format(name=model.name))
    return replace(
        thought,
        model=model.name,
        window=model.window,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost_usd=cost or 0,
        warnings=warnings,
    )


def _cost(response: ModelResponse, model: ModelChoice) -> float | None:
    usage = response.usage
    if model.input_price is not None or model.output_price is not None:
        dollars = usage.input_tokens * (model.input_price or 0)
        return (dollars + usage.output_tokens * (model.output_price or 0)) / 1_000_000
    # A server may answer with a name of its own, which no price list knows.
    for name in (response.model_name, model.name.partition(":")[2]):
        try:
            return float(replace(response, model_name=name).cost().total_price)
        except (LookupError, AssertionError, ValueError):
            continue
    return None
