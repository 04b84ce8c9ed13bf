"""Which model to ask, and where. What is set on the page comes before the environment."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from django.conf import settings

from runs.data import vault
from runs.models import ModelRole, SavedModel

NO_MODEL = (
    "No model is set. An admin can set one on the Models page, or with HELIX_MODEL (such as "
    "anthropic:NAME with ANTHROPIC_API_KEY, or openai:NAME with HELIX_MODEL_BASE_URL for a local "
    "server). A runbook needs no model."
)
_UNKNOWN_CONTEXT = 32_000
# Past this, a longer history costs more at every turn than it helps.
_LARGEST_USEFUL_CONTEXT = 200_000


@dataclass(frozen=True)
class ModelChoice:
    name: str  # provider:name
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context: int | None = None  # tokens
    input_price: float | None = None  # US dollars for a million tokens
    output_price: float | None = None
    effort: str = ""  # of its reasoning. Empty: the model's own
    sees_images: bool = True

    @classmethod
    def of(cls, saved: SavedModel) -> "ModelChoice":
        key = vault.unseal(saved.sealed_key)
        prices = saved.input_price, saved.output_price
        return cls(saved.name, saved.base_url, key, saved.context, *prices)

    @property
    def shown_address(self) -> str:
        return without_secrets(self.base_url)

    @property
    def is_local(self) -> bool:
        """Whether it is on an OpenAI-compatible server that is not OpenAI's."""
        provider = self.name.partition(":")[0]
        return provider == "ollama" or (provider == "openai" and bool(self.base_url))

    @property
    def window(self) -> int:
        return self.context or min(_known_context(self.name), _LARGEST_USEFUL_CONTEXT)


def without_secrets(address: str) -> str:
    """Hide the password of https://ada:password@host/v1, a token in its place, and ?key=value."""
    address = re.sub(r"^(https?://(?:[^/?#:]*:)?)[^/?#]*@", rf"\1{vault.HIDDEN}@", address)
    start, mark, query = address.partition("?")
    return start + mark + re.sub(r"(^|&)([^&=]*=)?[^&]+", rf"\1\2{vault.HIDDEN}", query)


def configured_model() -> ModelChoice | None:
    if saved := SavedModel.objects.filter(role=ModelRole.PLANNER).first():
        return ModelChoice.of(saved)
    return from_environment()


def from_environment() -> ModelChoice | None:
    if not settings.HELIX_MODEL:
        return None
    return ModelChoice(
        settings.HELIX_MODEL,
        settings.HELIX_MODEL_BASE_URL,
        settings.HELIX_MODEL_API_KEY,
        settings.HELIX_MODEL_CONTEXT,
        settings.HELIX_MODEL_INPUT_PRICE,
        settings.HELIX_MODEL_OUTPUT_PRICE,
    )


def named_model(name: str) -> ModelChoice | None:
    """Return the named model, or the planner's model for an empty name.

    A model that is not saved shares the planner's server and key, if it has the same provider.
    """
    if name and (saved := SavedModel.objects.filter(name=name).first()):
        return ModelChoice.of(saved)
    default = configured_model()
    if not name or (default and default.name == name):
        return default
    if default and default.name.partition(":")[0] == name.partition(":")[0]:
        return replace(default, name=name, context=None, input_price=None, output_price=None)
    return ModelChoice(name)


def critic_model() -> ModelChoice | None:
    """Return the critic's model, or None if the run's own model is its critic too."""
    if saved := SavedModel.objects.filter(role=ModelRole.CRITIC).first():
        return ModelChoice.of(saved)
    return named_model(settings.HELIX_CRITIC_MODEL) if settings.HELIX_CRITIC_MODEL else None


@lru_cache(maxsize=64)
def _known_context(name: str) -> int:
    from genai_prices import Usage, calc_price

    provider, _, model = name.partition(":")
    try:
        known = calc_price(Usage(input_tokens=1), model, provider_id=provider).model
    except LookupError:
        return _UNKNOWN_CONTEXT
    return known.context_window or _UNKNOWN_CONTEXT
