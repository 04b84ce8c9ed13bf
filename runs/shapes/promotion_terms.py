"""The terms of a promotion: evidence before a call, who may approve it, and its outcome after."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from runs.shapes.demands import LONGEST_PERIOD, Demands, Period

CommandKey = tuple[str, ...]


def command_key(args: Mapping[str, Any]) -> CommandKey:
    """Return a key that is equal for two `shell` calls that check the same thing."""
    connections = args.get("connections")
    named = sorted(map(str, connections)) if isinstance(connections, list | tuple) else ()
    return (str(args.get("command", "")).strip(), *named)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class ShellArguments(_Part):
    """The arguments of a `shell` call. A text stands for one with nothing else."""

    command: Annotated[str, Field(pattern=r"\S", max_length=10_000)]
    timeout: Annotated[float, Field(gt=0, le=3600)] = 600
    network: bool = False
    connections: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if isinstance(given, bool):  # as YAML reads the commands `true` and `false`
            given = str(given).lower()
        return {"command": given} if isinstance(given, str) else given

    @property
    def key(self) -> CommandKey:
        return command_key(self.stored())


class Evidence(_Part):
    """A check that must have passed, lately, on the very state that is promoted."""

    name: Annotated[str, Field(pattern=r"\S", max_length=100)]
    check: ShellArguments | None = Field(
        None, description="In a runbook, default: that of the task."
    )
    max_age_seconds: Period = Field(3600, title="Seconds for which evidence stays fresh")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given


class OutcomeCheck(_Part):
    check: ShellArguments
    after_seconds: Annotated[int, Field(ge=0, le=LONGEST_PERIOD, strict=True)] = Field(
        600, title="Seconds to wait before checking the outcome"
    )
    rollback: ShellArguments | None = None


class Terms(_Part):
    evidence: Annotated[
        tuple[Evidence, ...],
        Field(max_length=20),
        BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    ] = ()
    authority: Demands | None = None
    outcome: OutcomeCheck | None = None

    def commands(self) -> Iterator[ShellArguments]:
        yield from (each.check for each in self.evidence if each.check)
        if self.outcome:
            yield from filter(None, (self.outcome.check, self.outcome.rollback))
