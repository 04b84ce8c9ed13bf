"""What the page and the terminal both say about a card. The terminal has no Django to import."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

TITLES = {
    "call": "{tool}",
    "plan": "Review the plan",
    "question": "A question for you",
    "stuck": "The run is stuck",
    "budget": "The budget is spent",
    "in_doubt": "Did this happen?",
    "review": "Review the draft",
}


@dataclass(frozen=True)
class ChoiceWords:
    key: str  # picks the choice in the terminal
    offer: str  # before it is chosen
    past: str  # after the name of the person who chose it


CHOICES = {
    "approve": ChoiceWords("a", "approve", "approved"),
    "approve_for_run": ChoiceWords(
        "f", "approve for this run", "approved this, and its kind for the run"
    ),
    "step_by_step": ChoiceWords("s", "go step by step", "chose to go step by step"),
    "edit": ChoiceWords("e", "edit", "edited it"),
    "revise": ChoiceWords("v", "ask for a change", "asked for a change"),
    "reject": ChoiceWords("r", "reject", "rejected it"),
    "answer": ChoiceWords("a", "answer", "answered"),
    "extend": ChoiceWords("e", "extend", "extended the budget"),
    "happened": ChoiceWords("h", "it happened", "confirmed that it happened"),
    "retry": ChoiceWords("t", "try again", "chose to try again"),
    "stop": ChoiceWords("x", "stop the run", "stopped the run"),
    "branch": ChoiceWords("b", "make a branch", "put it on a branch"),
    "pull_request": ChoiceWords("p", "make a pull request", "chose a pull request"),
    "discard": ChoiceWords("d", "discard the draft", "discarded the draft"),
}

_REPLACED_BY_DIFF = {"write_file": ("path", "content"), "edit_file": ("path", "old", "new")}


def title(kind: str, tool: str) -> str:
    """A newer server may send the terminal a kind that is unknown here. It is shown by name."""
    return TITLES[kind].format(tool=tool) if kind in TITLES else kind


def shown_arguments(tool: str, args: Mapping[str, Any], *, has_diff: bool) -> dict[str, Any]:
    """Leave out the arguments that the card's diff shows better."""
    replaced = _REPLACED_BY_DIFF.get(tool, ()) if has_diff else ()
    return {name: value for name, value in args.items() if name not in replaced}


def offered_budget(limit: float, used: float) -> float:
    """Return the new limit that a budget card suggests: twice the old, and above what is used."""
    return max(limit * 2, int(used) + 1)
