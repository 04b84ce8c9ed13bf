"""Drawing what a review says beside its diff."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.text import Text

from helix_operator.shapes import Card
from helixsite.terminal.text import line
from tools.core.text import count, some

_MOST_NAMES = 20
_LISTS_OF_FILES = {
    "combined": "Merged with newer edits in the folder",
    "own_work": "The run committed your own uncommitted edits to",
    "only_in_commits": "Changed by a commit, but not in the diff",
}


def facts(card: Card) -> Iterator[Text]:
    """These lines follow the diff, so that they are still in view at the prompt."""
    review = card.detail["review"]
    yield line((f"{count(len(card.changes), 'file')} to apply", "bold"))
    yield from _commits(review)
    yield from map(_check, review["checks"])
    if not review["checks"]:
        yield line(("No check has run in this draft.", "yellow"))
    for key, label in _LISTS_OF_FILES.items():
        if review[key]:
            yield line((f"{label}: ", "dim"), some(review[key], _MOST_NAMES))
    yield from _left_out(review)
    yield from _pull_request(review)
    if card.conflicts:
        yield line(("Conflicts with the folder: ", "bold red"), some(card.conflicts, _MOST_NAMES))
        yield line("It cannot be applied. Ask for a change, and the agent resolves the conflicts.")


def _commits(review: Mapping[str, Any]) -> Iterator[Text]:
    for commit in review["commits"]:
        yield line((f"Commit {commit['id'][:8]} ", "dim"), commit["subject"])
    if left_out := review["commit_count"] - len(review["commits"]):
        yield line((f"Not listed: {count(left_out, 'more commit')}", "dim"))


def _pull_request(review: Mapping[str, Any]) -> Iterator[Text]:
    if setback := review.get("setback"):
        yield line((setback, "bold red"))
    if not (offer := review.get("pull_request")):
        if (why := review.get("why_no_pull_request")) and not review["why_no_branch"]:
            yield line(("No pull request: ", "dim"), why)
        return
    new = f"a new one in {offer['address']}/{offer['repository']}, into {offer['base']}"
    yield line(("Pull request: ", "dim"), f"updates {offer['url']}" if offer["number"] else new)
    for commit in offer["local_commits"]:
        label = f"It also publishes the folder's commit {commit['id'][:8]} "
        yield line((label, "yellow"), commit["subject"])
    if names := offer.get("uncommitted"):
        label = "It leaves out the folder's uncommitted edits to "
        yield line((label, "yellow"), some(names, _MOST_NAMES))


def _check(check: Mapping[str, Any]) -> Text:
    result = ("passed", "green") if check["passed"] else ("failed", "red")
    when = (
        (" on these files", "dim") if check["is_current"] else (" before later changes", "yellow")
    )
    return line(("Check ", "dim"), check["command"], "  ", result, when)


def _left_out(review: Mapping[str, Any]) -> Iterator[Text]:
    sentences = list(review["left_out"])
    if ignored := review["ignored"]["files"]:
        sentences.append(f"{count(ignored, 'file')} that git ignores. The page lets you pick them.")
    for sentence in sentences:
        yield line(("Left out: ", "dim"), sentence)
    if review["why_no_branch"]:
        yield line(("No branch: ", "dim"), review["why_no_branch"])
