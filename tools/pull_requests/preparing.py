"""Working out what to push, and checking it against the code host. Nothing changes there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from tools.changes.draft_facts import ReviewFacts
from tools.clones.git import GitFailed
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import count
from tools.drafts import branching, packing, review
from tools.drafts.opened import OpenDraft
from tools.git.location import Repository
from tools.pull_requests import contents
from tools.pull_requests.request import Request

_ANOTHER_NAME = "To open a new request instead, give another branch name."


class Push(BaseModel):
    """It is stored before it is made."""

    own: str  # the commit that has exactly the reviewed files
    tip: str  # that, or its merge with what others have pushed to the branch
    expected: str  # where the branch is on the host; "" if it is not there
    large_files: list[str]  # their hashes


@dataclass(frozen=True)
class _Built:
    """The draft's commits, as the choice `branch` would make them."""

    start: str
    head: str
    tip: str  # `head`, or one more commit for what was uncommitted
    found: Repository


def prepare(
    request: Request, draft: OpenDraft, shown: ReviewFacts, message: str, context: Context
) -> Push:
    """`context` is the workspace's. Raises ToolError."""
    target, outgoing = request.target, request.outgoing
    request.api.repository(target.repository)  # its refusals are clearer than git's
    if (existing := request.find()) or target.number:
        request.require_as_shown(existing)
    message = context.redactor.redact(message)
    built = _build(request, draft, shown, message, context)
    if not (base := outgoing.fetch(target.base)):
        raise ToolError(f"{target.repository} has no branch {target.base}.")
    _require_no_unseen_commits(request, built, base, shown)
    theirs = outgoing.fetch(target.branch)
    last = _last_own_commit(request, built, base, theirs)
    own = _joined(request, built, last, message)
    objects = contents.new_objects(outgoing.git, own, (base, theirs))
    large_files = contents.gather_large_files(outgoing.git, objects, built.found.common_dir)
    contents.require_no_secrets(outgoing.git, objects, large_files, context.redactor.values, base)
    tip = _with_their_commits(request, own, theirs)
    return Push(own=own, tip=tip, expected=theirs, large_files=large_files)


def _build(
    request: Request, draft: OpenDraft, shown: ReviewFacts, message: str, context: Context
) -> _Built:
    with review.plans_as_shown(draft, context, shown) as [(plan, found)]:
        tip, start = branching.commit(plan, {}, message), plan.git.start.commit
        request.outgoing.create(found, packing.files_for(plan, tip, found), like=tip)
    request.outgoing.git("update-ref", "refs/start", start)  # so a fetch gets only what is newer
    return _Built(start, plan.git.head, tip, found)


def _require_no_unseen_commits(
    request: Request, built: _Built, base: str, shown: ReviewFacts
) -> None:
    assert shown.pull_request
    local = request.outgoing.git.text("rev-list", built.start, f"^{base}").split()
    if unseen := set(local) - {commit.id for commit in shown.pull_request.local_commits}:
        raise ToolError(
            f"The draft began from {count(len(unseen), 'commit')} that {request.target.base} does "
            "not have, and that the review did not list. Run `git fetch` in the folder, and then "
            "check the folder again."
        )


def _last_own_commit(request: Request, built: _Built, base: str, theirs: str) -> str:
    """Return the commit that Helix last pushed to the branch, or "" if there is no branch."""
    if not theirs:
        return ""
    target, outgoing = request.target, request.outgoing
    last = next((each for each in reversed(request.commits) if outgoing.contains(theirs, each)), "")
    if not last and target.number:
        raise ToolError(
            f"Someone has rewritten the branch {target.branch}, and Helix does not push over "
            f"that. {_ANOTHER_NAME}"
        )
    if not last:
        raise ToolError(
            f"{target.repository} already has a branch {target.branch}. Give another name."
        )
    if not outgoing.contains(built.tip, outgoing.git.text("merge-base", base, last)):
        raise ToolError(
            f"The draft began from an older {target.base} than the request did, so it would take "
            f"back commits of others. {_ANOTHER_NAME}"
        )
    return last


def _joined(request: Request, built: _Built, last: str, message: str) -> str:
    """Return a commit with the reviewed files that descends from `last` and from the start.

    The host then shows the same diff as the review did, and the push replaces nothing.
    """
    git = request.outgoing.git
    if all(request.outgoing.contains(built.tip, each) for each in (last, built.start) if each):
        return built.tip
    wanted = list(dict.fromkeys(filter(None, (last, built.head, built.start))))
    needed = git.text("merge-base", "--independent", *wanted).split()
    parents = [each for each in wanted if each in needed]
    tree = git.text("rev-parse", f"{built.tip}^{{tree}}")
    if len(parents) == 1 and tree == git.text("rev-parse", f"{parents[0]}^{{tree}}"):
        return parents[0]
    return _commit(request, tree, parents, message, like=built.tip)


def _with_their_commits(request: Request, own: str, theirs: str) -> str:
    outgoing, branch = request.outgoing, request.target.branch
    if not theirs or outgoing.contains(own, theirs):
        return own
    if outgoing.contains(theirs, own):
        return theirs
    try:
        tree = outgoing.git.text("merge-tree", "--write-tree", theirs, own)
    except GitFailed:
        raise ToolError(
            f"Someone has pushed to the branch {branch}, and git cannot merge those commits with "
            f"the draft. {_ANOTHER_NAME}"
        ) from None
    return _commit(
        request, tree, [theirs, own], f"Merge the reviewed changes into {branch}", like=own
    )


def _commit(request: Request, tree: str, parents: Sequence[str], message: str, *, like: str) -> str:
    """Make a commit in the name of whoever made the commit `like`."""
    git = request.outgoing.git
    name, _, email = git.text("log", "-1", "--format=%cn%n%ce", like).partition("\n")
    for role in ("AUTHOR", "COMMITTER"):
        git = git.given(**{f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email})
    options = [word for parent in parents for word in ("-p", parent)]
    return git("commit-tree", *options, tree, input=os.fsencode(f"{message}\n")).decode().strip()
