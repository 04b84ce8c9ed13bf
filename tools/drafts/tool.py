"""The tool `merge`, which brings a draft's changes into the workspace. No planner is offered it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tools.base import Assessment, Effect, Result, Tool
from tools.changes.draft_facts import ReviewFacts, StoredChanges
from tools.changes.judging.judge import judge
from tools.changes.model import Change, ChangeSet, is_folder
from tools.context import Context
from tools.core.errors import Stale
from tools.core.risk import Risk
from tools.core.text import count
from tools.drafts import merging, review
from tools.drafts.changes import History
from tools.drafts.folder import DraftFolder
from tools.drafts.offers import Wish
from tools.drafts.opened import OpenDraft

NAME = "merge"
_TIMEOUT = 3600


@dataclass(frozen=True)
class Merger:
    """Its methods take the workspace's context."""

    folder: DraftFolder
    history: History
    draft_context: Context
    processes: tuple[str, ...] = ()  # the names of those that are running in the draft
    has_an_agent: bool = False

    def tool(self, *, name_stem: str, wish: Wish, last: StoredChanges | None) -> Tool:
        def propose(context: Context, /, **_: Any) -> Result:
            draft = self.open(context)
            found = review.review(draft, context, name_stem=name_stem, wish=wish, last=last)
            return replace(
                _applying(found.changes, context), review=found.facts, also_named=found.other_paths
            )

        return _as_tool(propose)

    def tool_for_some(self, shown: str, facts: ReviewFacts, paths: Sequence[str]) -> Tool:
        """`shown` is the change set of the review."""

        def propose(context: Context, /, **_: Any) -> Result:
            ignored = _load(facts.ignored.change_set, context)
            return _applying(review.selection(_load(shown, context), ignored, paths), context)

        return _as_tool(propose)

    def tool_for_branch(self, facts: ReviewFacts, name: str, message: str) -> Tool:
        def propose(context: Context, /, **_: Any) -> Result:
            changes = review.branch(self.open(context), context, facts, name, message)
            return Result(f"The draft's work is on the new branch {name}.", changes=changes)

        return _as_tool(propose)

    def require_as_reviewed(self, facts: ReviewFacts, context: Context) -> None:
        """Every choice takes what the card showed, so a process may go on writing meanwhile."""
        context.start_clock(_TIMEOUT)
        if not facts.processes and self.open(context).state != facts.state:
            raise Stale(["The draft"])

    def remainder(self, shown: str, facts: ReviewFacts, taken: str, context: Context) -> str:
        """Store the changes that were not taken. Return "" if only ignored ones are left."""
        applied = _load(taken, context)
        if not any(map(_is_a_file, merging.without(_load(shown, context), applied).changes)):
            return ""
        rest = merging.without(_load(facts.own.change_set, context), applied).store(context.blobs)
        context.blobs.settle()
        return rest

    def open(self, context: Context) -> OpenDraft:
        """Look at the draft, within the time of a job and until that job is stopped."""
        own = replace(self.draft_context, stop=context.stop, blobs=context.blobs)
        own.start_clock(context.seconds_left)
        return OpenDraft(self.folder, self.history, own, self.processes, self.has_an_agent)


def _applying(changes: ChangeSet, context: Context) -> Result:
    files = count(sum(map(_is_a_file, changes.changes)), "file")
    findings = judge(changes, context) if changes else ()
    return Result(f"The draft is merged: {files} changed.", changes=changes, findings=findings)


def _is_a_file(change: Change) -> bool:
    return any(entry and not is_folder(entry) for entry in (change.before, change.after))


def _load(sha: str, context: Context) -> ChangeSet:
    return ChangeSet.load(context.blobs, sha) if sha else ChangeSet()


def _as_tool(propose: Callable[..., Result]) -> Tool:
    reason = "It brings the draft's changes into the workspace."
    assessment = Assessment(Risk.WRITE, (reason,), merges_a_draft=True)
    return Tool(
        NAME,
        "Bring the draft's changes into the workspace.",
        {"type": "object", "properties": {}},
        parse=lambda args: {},
        function=propose,
        risk=Risk.WRITE,
        effect=Effect.CHANGE_SET,
        timeout=_TIMEOUT,
        predicate=lambda context: assessment,
        quick_to_assess=True,
    )
