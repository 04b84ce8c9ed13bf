"""What a forecaster is: the commands that preview a program's plan, and how to read them."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

from tools.base import Forecast
from tools.core.errors import ToolError


@dataclass(frozen=True)
class Forecaster:
    verbs: Set[tuple[str, str]]  # the programs and subcommands that it previews
    commands: Callable[[Sequence[str]], dict[str, list[str]]]  # by name, from the command's words
    read: Callable[[Mapping[str, str]], Forecast]  # from their outputs, by the same names
    good_exits: Sequence[str] = ("0",)
    offline: bool = False  # it needs neither the network nor credentials


def split_at(words: Sequence[str], verb: str) -> tuple[list[str], list[str]]:
    """The words before the subcommand, and those after it."""
    if words.count(verb) != 1:
        raise ToolError("For a preview, give the command on its own.")
    return list(words[: words.index(verb)]), list(words[words.index(verb) + 1 :])
