"""The settings that an admin may send with each request to a model. The names are pydantic-ai's."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from runs.errors import Invalid
from tools.core.validation import InvalidArguments, parse_arguments


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    temperature: float = Field(1, ge=0, le=2)
    top_p: float = Field(1, ge=0, le=1)
    top_k: int = Field(1, ge=0)
    seed: int = 0
    presence_penalty: float = Field(0, ge=-2, le=2)
    frequency_penalty: float = Field(0, ge=-2, le=2)
    max_tokens: int = Field(1, ge=1)
    cache: bool | Literal["5m", "30m", "1h", "12h"] = True
    thinking_summary: bool = False
    service_tier: Literal["auto", "default", "flex", "priority"] = "auto"
    extra_body: dict[str, Any] = {}


def checked(field: str, given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise Invalid(field, 'Give a JSON object, such as {"temperature": 0.2}.')
    try:
        return parse_arguments(_Settings, given).model_dump(exclude_unset=True)
    except InvalidArguments as error:
        raise Invalid(field, f"Correct the settings: {error}") from None
