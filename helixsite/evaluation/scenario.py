"""A scenario: a workspace, a goal, and a check that the agent does not see."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from runs.errors import Invalid
from runs.planners.runbook.format import as_typed
from runs.shapes import yaml_reader
from runs.shapes.budget import Budget
from tools.core.encoding import decode

_FILE = "scenario.yaml"


def _numbers(budget: object) -> object:
    if isinstance(budget, dict):
        return {name: yaml_reader.as_number(value) for name, value in budget.items()}
    return budget


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: Annotated[str, Field(min_length=1), BeforeValidator(as_typed)]
    check: Annotated[str, Field(min_length=1), BeforeValidator(as_typed)]
    budget: Annotated[Budget, BeforeValidator(_numbers)] = Budget(turns=40)


@dataclass(frozen=True)
class Scenario:
    folder: Path
    goal: str
    check: str
    budget: dict[str, int | float]


def find(folder: Path) -> list[Scenario]:
    """The folder's own scenario, or those of its subfolders."""
    files = [folder / _FILE] if (folder / _FILE).exists() else sorted(folder.glob(f"*/{_FILE}"))
    if not files:
        raise Invalid(str(folder), f"neither it nor a subfolder has a {_FILE}.")
    return list(map(_read, files))


def _read(path: Path) -> Scenario:
    text = decode(path.read_bytes())
    if text is None:
        raise Invalid(str(path), "is not a text file.")
    try:
        given = yaml_reader.read(text.text).parse(_Fields)
    except yaml_reader.Unreadable as error:
        raise Invalid(str(path), str(error)) from None
    budget = given.budget.model_dump(exclude_unset=True)
    return Scenario(path.parent, given.goal, given.check, budget)
