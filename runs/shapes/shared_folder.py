"""The warning that another run works in the same folder. Operators and models both read it."""

from collections.abc import Sequence

_DANGER = (
    "shares this folder. While both are working, they can overwrite or commit each other's "
    "changes. To keep runs apart, start them in drafts."
)


def warning(other_run: str) -> str:
    return f"{other_run} {_DANGER}"


def among(warnings: Sequence[str]) -> list[str]:
    """Return those of a run's warnings that are about another run."""
    return [text for text in warnings if text.endswith(_DANGER)]
