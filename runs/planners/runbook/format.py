"""What a runbook may say."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from runs.shapes.promotion_terms import Terms
from runs.shapes.task_check import Check, arguments_of
from runs.shapes.yaml_reader import as_number, as_text


def as_typed(value: object) -> object:
    return as_text(value) if isinstance(value, bool | int | float) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w-]+", text):
        raise ValueError("may hold only letters, digits, _ and -")
    return text


Text = Annotated[str, BeforeValidator(as_typed)]
Name = Annotated[str, Field(max_length=100), AfterValidator(_name), BeforeValidator(as_typed)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, given: object) -> object:
        if isinstance(given, dict):
            # An empty `check` stays an error, because otherwise its task would pass unchecked.
            known = set(cls.model_fields) - {"check"}
            return {
                key: item for key, item in given.items() if item is not None or key not in known
            }
        return {} if given is None else given


class Input(_Part):
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: Text = ""
    default: Any = None  # without one, the input is required
    choices: Sequence[Text] = ()


class Step(_Part):
    """A task as the runbook gives it: a tool's call, or a model's goal, prompt or route."""

    id: Name
    title: Annotated[Text, Field(max_length=300)] = ""
    tool: Text = ""
    args: dict[str, Any] = {}
    goal: Text = ""
    prompt: Text = ""
    route: Text = ""
    routes: dict[Name, Annotated[list["Step"], BeforeValidator(lambda steps: steps or [])]] = {}
    agent: Text = ""
    needs: Annotated[list[Name], BeforeValidator(_listed)] = []
    check: Annotated[Check, BeforeValidator(as_typed)] = ""
    retries: Annotated[int, Field(ge=0, le=100, strict=True), BeforeValidator(as_number)] = 0
    on_failure: list["Step"] = []
    promotion: Terms | None = None

    @property
    def own_check(self) -> dict[str, Any]:
        """The `shell` arguments that are meant when evidence names this step, or {} if none are."""
        if self.check:
            return arguments_of(self.check)
        return self.args if self.tool == "shell" else {}

    @property
    def for_a_model(self) -> str:
        return self.goal or self.prompt or self.route

    def with_all_within(self) -> Iterator["Step"]:
        yield self
        for inner in chain(self.on_failure, *self.routes.values()):
            yield from inner.with_all_within()


class Runbook(_Part):
    name: Annotated[Text, Field(max_length=200)] = "Runbook"
    description: Text = ""
    inputs: dict[Name, Input] = {}
    tasks: Annotated[list[Step], Field(min_length=1)]

    def all_steps(self) -> Iterator[Step]:
        for step in self.tasks:
            yield from step.with_all_within()
