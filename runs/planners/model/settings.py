"""Which model to ask, and where. What is set on the page comes before the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from runs.data import vault
from runs.models import ModelRole, SavedModel, statements
from runs.planners.model.providers import provider_of
from runs.planners.model.request import SMALLEST_CONTEXT
from runs.planners.model.traits import LEARNT, UNKNOWN, Traits

NO_MODEL = (
    "No model is set. An admin can set one on the Models page, or with HELIX_MODEL (such as "
    "anthropic:NAME with ANTHROPIC_API_KEY, or openai:NAME with HELIX_MODEL_BASE_URL for a local "
    "server). A runbook needs no model."
)
_UNKNOWN_CONTEXT = 32_000
# Past this, a longer history costs more at every turn than it helps.
_LARGEST_USEFUL_CONTEXT = 200_000
# The profiles lack the window of some of these models, and of those that are newer than they are.
_ALWAYS_LARGE = re.compile(r"([\w.]+[/.])?(gemini|claude)-")
_LOCAL_NAME = re.compile(r"[^.]+|.+\.(localhost|local|internal|lan|home\.arpa|svc)")
_PLANNER = statements.Query(lambda: SavedModel.objects.filter(role=ModelRole.PLANNER)[:1])
SAVED = statements.Query(lambda name: SavedModel.objects.filter(name=name))


@dataclass(frozen=True)
class ModelChoice:
    name: str  # provider:name
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    context: int | None = None  # tokens
    input_price: float | None = None  # US dollars for a million tokens
    output_price: float | None = None
    cached_price: float | None = None
    effort: str = ""  # of its reasoning. Empty: the model's own
    images: bool | None = None  # whether it sees them, if an admin has said so
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)  # such as temperature

    @classmethod
    def of(cls, saved: SavedModel) -> "ModelChoice":
        same = {each.name for each in fields(cls)} - {"api_key"}
        given = {name: getattr(saved, name) for name in same}
        return cls(**given, api_key=vault.unseal(saved.sealed_key))

    @property
    def provider(self) -> str:
        return provider_of(self.name)

    @property
    def bare_name(self) -> str:
        return self.name.partition(":")[2]

    @property
    def shown_address(self) -> str:
        return without_secrets(self.base_url)

    @property
    def is_on_openrouter(self) -> bool:
        return self._host == "openrouter.ai"

    @property
    def is_in_ollamas_cloud(self) -> bool:
        return self._host == "ollama.com" or self.name.endswith(("-cloud", ":cloud"))

    @property
    def is_self_hosted(self) -> bool:
        """Whether it is on Ollama, or on a compatible server that may run a small, open model."""
        if self.provider == "ollama":
            return not self.is_in_ollamas_cloud
        has_address = bool(self.base_url) and not self.is_on_openrouter
        return self.provider == "vllm" or (self.provider == "openai" and has_address)

    @property
    def is_local(self) -> bool:
        """Whether it runs on this machine or its network, where nobody charges for tokens."""
        if self.provider == "ollama":
            return not self.is_in_ollamas_cloud
        try:
            return not ip_address(self._host).is_global
        except ValueError:
            return bool(_LOCAL_NAME.fullmatch(self._host))

    @property
    def traits(self) -> Traits:
        """What is known so far. `asking.studied` makes sure that it is up to date."""
        return LEARNT.get((self.name, self.base_url), UNKNOWN)

    @property
    def sees_images(self) -> bool:
        return self.traits.sees_images if self.images is None else self.images

    @property
    def window(self) -> int:
        known = self.traits.context
        if not known and _ALWAYS_LARGE.match(self.bare_name):
            known = _LARGEST_USEFUL_CONTEXT
        window = self.context or min(known or _UNKNOWN_CONTEXT, _LARGEST_USEFUL_CONTEXT)
        if self.provider == "ollama" and known:  # no setting of ours makes its context larger
            return min(window, max(known, SMALLEST_CONTEXT))
        return window

    @property
    def _host(self) -> str:
        return urlsplit(self.base_url).hostname or ""


def without_secrets(address: str) -> str:
    """Hide the password of https://ada:password@host/v1, a token in its place, and ?key=value."""
    address = re.sub(r"^(https?://(?:[^/?#:]*:)?)[^/?#]*@", rf"\1{vault.HIDDEN}@", address)
    start, mark, query = address.partition("?")
    return start + mark + re.sub(r"(^|&)([^&=]*=)?[^&]+", rf"\1\2{vault.HIDDEN}", query)


def configured_model() -> ModelChoice | None:
    if saved := _PLANNER.first():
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
        settings.HELIX_MODEL_CACHED_PRICE,
        settings.HELIX_MODEL_EFFORT,
        settings.HELIX_MODEL_IMAGES,
        settings.HELIX_MODEL_SETTINGS,
    )


def named_model(name: str) -> ModelChoice | None:
    """Return the named model, or the planner's model for an empty name.

    A model that is not saved shares the planner's server and key, if it has the same provider.
    """
    if name and (saved := SAVED.first(name)):
        return ModelChoice.of(saved)
    default = configured_model()
    if not name or (default and default.name == name):
        return default
    if default and default.name.partition(":")[0] == name.partition(":")[0]:
        return ModelChoice(name, default.base_url, default.api_key)
    return ModelChoice(name)


def critic_model() -> ModelChoice | None:
    """Return the critic's model, or None if the run's own model is its critic too."""
    if saved := SavedModel.objects.filter(role=ModelRole.CRITIC).first():
        return ModelChoice.of(saved)
    return named_model(settings.HELIX_CRITIC_MODEL) if settings.HELIX_CRITIC_MODEL else None
