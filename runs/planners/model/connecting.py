"""Reaching a model. pydantic-ai chooses its client and its format, and knows what it can do."""

import inspect
import os
import re
from functools import lru_cache
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai import OpenAIProvider

from runs.errors import Invalid
from runs.planners.base import Unavailable
from runs.planners.model import ollama, shortcuts
from runs.planners.model.settings import ModelChoice
from runs.planners.model.traits import Traits
from runs.shapes import model_settings

_OPENAIS_OWN = re.compile(r"gpt-(?!oss)|o\d|chatgpt-")
# What the providers' classes call these two arguments.
_ADDRESS = ("base_url", "azure_endpoint", "api_base")
_KEY = ("api_key", "token")


def connect(choice: ModelChoice) -> Model:
    """Raises Unavailable."""
    key = choice.api_key
    if choice.provider == "openai" and choice.base_url:
        key = key or "none"  # another server must never be sent OPENAI_API_KEY
    try:
        if not choice.bare_name:
            raise ValueError("It must have the form provider:name.")
        model_settings.checked("HELIX_MODEL_SETTINGS", choice.settings)  # saved ones are sound
        return _model(f"{route_of(choice)}:{choice.bare_name}", _address(choice), key)
    except (Invalid, UserError, ValueError, TypeError, ImportError) as error:
        raise Unavailable(
            f"The model {choice.name!r} cannot be used. {error}", passing=False
        ) from error


async def study(choice: ModelChoice) -> Traits:
    model = connect(choice)
    if choice.provider == "ollama":
        return await ollama.study(choice)
    return Traits(
        context=model.context_window,
        sees_images=model.profile.get("supports_image_input", True),
        # No profile knows what a server of one's own runs, so whoever sets an effort is believed.
        has_effort=model.profile.get("supports_thinking", False)
        or (choice.is_self_hosted and not is_openais_own(choice)),
    )


def is_openais_own(choice: ModelChoice) -> bool:
    by_openai = choice.provider.startswith(("openai", "azure"))
    return by_openai and bool(_OPENAIS_OWN.match(choice.bare_name))


def route_of(choice: ModelChoice) -> str:
    """Return pydantic-ai's name for the provider and the format."""
    if choice.provider == "azure" and _needs_responses(choice):
        return "azure-responses"
    if choice.provider != "openai" or not choice.base_url:
        return choice.provider
    if choice.is_on_openrouter:
        return "openrouter"
    # Every compatible server speaks /chat/completions, and few speak /responses.
    return "openai-responses" if _needs_responses(choice) else "openai-chat"


def _needs_responses(choice: ModelChoice) -> bool:
    """Return whether /chat/completions would refuse tools, because the model reasons."""
    profile = OpenAIProvider.model_profile(choice.bare_name) or {}
    reasons = choice.effort or profile.get("thinking_enabled_by_default")
    return bool(reasons and profile.get("openai_chat_function_tools_require_reasoning_off"))


def _address(choice: ModelChoice) -> str:
    address = choice.base_url
    if choice.provider == "ollama":
        return f"{ollama.address_of(choice)}/v1"
    if choice.provider == "anthropic":  # its client adds the version, as Google's does
        return address.removesuffix("/v1")
    if choice.provider == "google":
        return address.removesuffix("/v1beta")
    if choice.provider.startswith("azure") and not os.environ.get("OPENAI_API_VERSION"):
        address = (address or os.environ.get("AZURE_OPENAI_ENDPOINT", "")).rstrip("/")
        if address and not address.endswith("/v1"):
            return f"{address.removesuffix('/openai')}/openai/v1"  # which needs no version
    return address


@lru_cache(maxsize=16)
def _model(name: str, address: str, key: str) -> Model:
    """Return the cached model. That is safe because all requests use the same event loop."""

    def make(provider: str) -> Provider[Any]:
        kind = infer_provider_class(provider)
        taken = inspect.signature(kind.__init__).parameters
        given = {
            next((each for each in names if each in taken), names[0]): value
            for names, value in ((_ADDRESS, address), (_KEY, key))
            if value
        }
        return kind(**given)

    return shortcuts.take(infer_model(name, make))
