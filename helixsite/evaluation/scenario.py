"""A scenario: a workspace, a goal, and a check that the agent does not see."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from runs import yaml_reader
from runs.engine.budgets import Budget
from runs.errors import Invalid
from runs.planners.runbook.format import Text
from tools.encoding import decode
from tools.validation import InvalidArguments, parse_arguments

_FILE = "scenario.yaml"


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: Text
    check: Text
    budget: Budget = Budget(turns=40)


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
        document = yaml_reader.read(text.text)
        try:
            given = parse_arguments(_Fields, document.value)
            budget = given.budget.model_dump(exclude_unset=True)
            return Scenario(path.parent, given.goal, given.check, budget)
        except InvalidArguments as error:
            place, cause = error.problems[0]
            raise document.error(tuple(place.split(".")), cause) from None
    except yaml_reader.Unreadable as error:
        raise Invalid(str(path), str(error)) from None
