"""Checking what a decision on a review says beside its choice: files, a branch, or notes."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from runs.data import storage
from runs.engine.context.tool_context import context_for
from runs.engine.drafts import pull_requests, reviews
from runs.errors import Invalid
from runs.models import Approval, CardKind, Choice
from runs.shapes import validation
from runs.shapes.card_details import LineNote, ReviewChoices
from tools.changes.preview import FileChange
from tools.core.text import shorten, some
from tools.drafts.packing import why_not_a_branch_name, why_not_allowed
from tools.git.location import find_repository

MOST_NOTES = 500


def checked(
    card: Approval,
    choice: str,
    *,
    paths: Sequence[str] | None,
    branch: str | None,
    notes: Sequence[Mapping[str, Any]] | None,
) -> dict[str, Any] | None:
    """Return them as `Decision.args`, or None if there are none. Raises Invalid."""
    is_a_review = card.kind == CardKind.REVIEW
    for field, is_given, owners in (
        ("paths", paths is not None, [Choice.APPROVE]),
        ("branch", bool(branch), [Choice.BRANCH, Choice.PULL_REQUEST]),
        ("notes", bool(notes), [Choice.REVISE]),
    ):
        if is_given and not (is_a_review and choice in owners):
            owner = " or ".join(f"`{each}`" for each in owners)
            raise Invalid(field, f"Only {owner} on a review takes `{field}`. Leave it out.")
    if is_a_review and choice == Choice.PULL_REQUEST:
        return {"branch": _branch_to_push(card, branch)}
    if not is_a_review or choice not in card.choices:
        return None
    choices = ReviewChoices(
        paths=None if paths is None else _paths(card, paths),
        branch=_branch(card, branch) if choice == Choice.BRANCH else None,
        notes=_notes(card, notes) if notes else None,
    )
    return choices.model_dump(exclude_none=True) or None


def _paths(card: Approval, given: Sequence[str]) -> list[str] | None:
    """Return None for exactly the whole diff, so that two approvers can mean the same."""
    shown = set(storage.preview(card.preview).paths)
    ignored = storage.preview(reviews.facts_of(card).ignored.preview).paths
    if not given:
        raise Invalid("paths", "Pick at least one file. To take none, discard the draft.")
    if unknown := sorted(shorten(path, 100) for path in set(given) - shown - set(ignored)):
        raise Invalid("paths", f"The review has no change to {some(unknown)}.")
    _require_nothing_in_the_way(storage.preview(card.preview).files, set(given))
    return None if set(given) == shown else sorted(set(given))


def _require_nothing_in_the_way(files: Sequence[FileChange], given: set[str]) -> None:
    """Where a file and a folder trade places, taking the new one removes the old one."""
    taken, left_out, gone = set(given), set[str](), set[str]()
    for file in files:
        names = {name for name in (file.path, file.old_path) if name}
        (taken if names & given else left_out).update(names)
        gone |= names if file.change == "deleted" else names - {file.path}
    for inner, outer in ((taken - gone, left_out), (left_out & gone, taken)):
        for path in sorted(inner):
            for folder in outer.intersection(map(str, PurePosixPath(path).parents)):
                raise Invalid(
                    "paths",
                    f"{shorten(folder, 100)} and {shorten(path, 100)} take each other's place. "
                    "Include both or neither.",
                )


def _branch(card: Approval, given: str | None) -> str:
    name = validation.text(
        "branch", (given or "").strip() or reviews.facts_of(card).branch, limit=180
    )
    found = find_repository(card.run.workspace.root, storage.home())
    if found and (problem := why_not_a_branch_name(name, found)):
        raise Invalid("branch", f"{problem} Choose another name.")
    return name


def _branch_to_push(card: Approval, given: str | None) -> str:
    facts = reviews.facts_of(card)
    if not (offer := facts.pull_request):
        raise Invalid(
            "choice", f"This review offers no pull request. {facts.why_no_pull_request}".strip()
        )
    name = validation.text("branch", (given or "").strip() or offer.branch, limit=180)
    if problem := why_not_allowed(name):
        raise Invalid("branch", f"{problem} Choose another name.")
    if name == offer.base:
        raise Invalid("branch", f"The request is to be merged into {name}. Choose another name.")
    known = pull_requests.row_for(card.run.conversation_id, offer, name)
    if known.number and name != offer.branch:
        raise Invalid("branch", f"That branch was used for {known}. Choose another name.")
    return name


def _notes(card: Approval, given: Sequence[Mapping[str, Any]]) -> list[LineNote]:
    if len(given) > MOST_NOTES:
        raise Invalid("notes", f"Send at most {MOST_NOTES} notes at once.")
    try:
        notes = [LineNote.model_validate(note) for note in given]
    except ValidationError:
        raise Invalid("notes", "Each note needs a `path`, a `line` and a `text`.") from None
    redactor = context_for(card.run.workspace).redactor
    return [
        LineNote(
            path=validation.text("notes", note.path, limit=4096),
            line=validation.whole_number("notes", note.line, 1, 10**9),
            text=redactor.redact(validation.text("notes", note.text, limit=10_000)),
        )
        for note in notes
    ]
