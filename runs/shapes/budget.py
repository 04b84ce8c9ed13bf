"""The limits of a run's budget, and their defaults."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from runs.errors import Invalid
from tools.core.validation import InvalidArguments, parse_arguments

_Count = Annotated[int, Field(ge=0, le=10**12)]
_Amount = Annotated[int | float, Field(ge=0, le=10**12)]


class Budget(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    turns: _Count = Field(100, title="Turns of the planner")
    tool_calls: _Count = Field(200, title="Tool calls")
    retries: _Count = Field(20, title="Retries")
    seconds: _Amount = Field(3600, title="Seconds of work")
    tokens: _Count = Field(5_000_000, title="Tokens")
    cost_usd: _Amount = Field(10, title="Cost in US dollars")


DEFAULT_BUDGET: Mapping[str, float] = Budget.model_validate({}).model_dump()


def parse_budget(field: str, given: object) -> dict[str, Any]:
    """Return only the limits that `given` sets. Raises Invalid, which names `field`."""
    try:
        return parse_arguments(Budget, given).model_dump(exclude_unset=True)
    except InvalidArguments as error:
        place, cause = error.problems[0]
        raise Invalid(field, f"Correct {place.partition('.')[0]}: {cause}") from None
