"""What an operator should know about the way that a model is served."""

import re

from runs.planners.model.request import Request
from runs.planners.model.settings import ModelChoice

MORE_CONTEXT = "For a larger context, start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more."
TRUNCATED = (
    "The model's server read far fewer tokens than it was sent, so its context is probably too "
    "small and it drops the rest. Raise the server's context (OLLAMA_CONTEXT_LENGTH, or -c for "
    "llama.cpp), and tell Helix its size on the Models page or with HELIX_MODEL_CONTEXT."
)
_CRAMPED = 8000  # tokens
_WORD = re.compile(r"[^\W_]{1,10}")


def about(model: ModelChoice) -> list[str]:
    cautions = []
    served = model.traits.context
    if model.provider == "ollama" and served:
        gives = f"Ollama gives {model.bare_name} a context of {served:,} tokens"
        if served < (model.context or 0):
            cautions.append(f"{gives}, not the {model.context:,} set in Helix. {MORE_CONTEXT}")
        elif served < _CRAMPED:
            cautions.append(f"{gives}, which leaves little room for the work. {MORE_CONTEXT}")
    if model.effort and not model.traits.has_effort:
        cautions.append(f"The model {model.name} has no reasoning effort to set.")
    return cautions


def was_cut_by_ollama(model: ModelChoice, tokens_read: int) -> bool:
    """If even the last message does not fit, Ollama cuts the start off the prompt, goal and all."""
    served = model.traits.context
    return model.provider == "ollama" and served is not None and tokens_read >= served - 1


def was_partly_read(request: Request, tokens_read: int) -> bool:
    """Return whether the server read fewer tokens than the request has words."""
    if tokens_read > request.size // 8:  # this spares most requests the count
        return False
    texts = [request.instructions, request.opening, request.prompt]
    for exchange in request.exchanges:
        texts += [exchange.prompt, *(result.text for result in exchange.results)]
    words = sum(len(_WORD.findall(text)) for text in texts)
    return words > 1000 and tokens_read < words * 0.9
