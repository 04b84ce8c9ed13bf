"""The providers of models that Helix can use, and their known models. pydantic-ai has both."""

import re

from runs.errors import Invalid
from tools.core.text import suggest

# Those that the Models page offers. Any other provider of pydantic-ai can be typed.
OFFERED = {"anthropic": "Anthropic", "openai": "OpenAI", "google": "Google", "ollama": "Ollama"}
SUGGESTED = {**OFFERED, "azure": "Azure OpenAI", "bedrock": "Bedrock", "openrouter": "OpenRouter"}
_OLDER_NAMES = {"gemini": "google", "google-gla": "google"}
_NOT_FOR_TEXT = re.compile(r"image|banana|audio|realtime|tts|transcribe|embed")


def provider_of(model_name: str) -> str:
    provider = model_name.partition(":")[0]
    return _OLDER_NAMES.get(provider, provider)


def require_usable(field: str, model_name: str) -> None:
    from pydantic_ai.providers import infer_provider_class  # slow to import

    provider = provider_of(model_name)
    try:
        infer_provider_class(provider)
    except ImportError as error:
        raise Invalid(field, f"The provider {provider} is not installed. {error}") from None
    except ValueError:
        cause = f"There is no provider {provider!r}. {suggest(provider, SUGGESTED)}"
        raise Invalid(field, cause) from None


def known_models() -> dict[str, list[str]]:
    """Return each offered provider's title, with the full names of its models that write text."""
    from pydantic_ai.models import known_model_names  # slow to import

    names = [name for name in known_model_names() if not _NOT_FOR_TEXT.search(name)]
    by_provider = {
        title: [name for name in names if name.startswith(f"{provider}:")]
        for provider, title in OFFERED.items()
    }
    return {title: models for title, models in by_provider.items() if models}
