"""Which model to ask, and where."""

from dataclasses import dataclass, field

from django.conf import settings

NO_MODEL = (
    "No model is set. Set HELIX_MODEL, such as anthropic:claude-sonnet-4-5 with ANTHROPIC_API_KEY, "
    "or openai:NAME with HELIX_MODEL_BASE_URL for a local server, and restart Helix. "
    "A runbook needs no model."
)


@dataclass(frozen=True)
class ModelChoice:
    name: str  # provider:name
    base_url: str = ""
    api_key: str = field(default="", repr=False)


def configured_model() -> ModelChoice | None:
    if not settings.HELIX_MODEL:
        return None
    return ModelChoice(
        settings.HELIX_MODEL, settings.HELIX_MODEL_BASE_URL, settings.HELIX_MODEL_API_KEY
    )
