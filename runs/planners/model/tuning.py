"""The settings that go with a request: caching, effort, sampling and an admin's own."""

from typing import Any, cast

from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.settings import ModelSettings

from runs.planners.model import shortcuts
from runs.planners.model.connecting import is_openais_own
from runs.planners.model.request import Request, reply_tokens
from runs.planners.model.settings import ModelChoice

# The run sleeps between attempts, so the provider's own library must not retry.
_ALWAYS = {"max_retries": 0, "request_timeout": 1800, "timeout": 600}
_COMMON_EFFORTS = {"minimal": "low", "xhigh": "high", "max": "high"}


def settings_for(choice: ModelChoice, model: Model, request: Request) -> ModelSettings:
    # The turns towards a goal extend each other, with waits for people in between. One expiry of
    # the short cache costs more than the long one adds. Other requests are never read back.
    settings: dict[str, Any] = {"cache": "1h" if request.goal else False}
    # Otherwise some models are told to obey <system> blocks. Helix sends none, but a file might.
    settings["framing_announcement"] = "never"
    settings |= choice.traits.sampling
    if choice.is_self_hosted and (choice.context or choice.provider == "ollama"):
        # A small model can ramble until its context is full.
        settings["max_tokens"] = reply_tokens(choice.window)
    if isinstance(model, OpenAIResponsesModel) or is_openais_own(choice):
        settings["openai_store"] = False  # some compatible servers refuse this field
    elif model.profile.get("supports_thinking"):
        # Some models say why they make a call only in their thinking, which is empty unless it is
        # asked for. OpenAI refuses this to an organization that it has not verified.
        settings["thinking_summary"] = True
    if choice.effort and choice.traits.has_effort:
        if model.profile.get("supports_thinking") and choice.provider != "ollama":
            settings["thinking"] = choice.effort
        else:
            settings["openai_reasoning_effort"] = _COMMON_EFFORTS.get(choice.effort, choice.effort)
    settings |= {k: v for k, v in _ALWAYS.items() if k not in model.unsupported_settings}
    if shortcuts.has_no_retries(model):
        settings.pop("max_retries", None)
    return cast("ModelSettings", settings | dict(choice.settings))
