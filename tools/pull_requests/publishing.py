"""Pushing, and opening or updating the request. Each step first looks whether it is done."""

from tools.code_hosts.api import PullRequest, State
from tools.code_hosts.http import CodeHostError
from tools.core.errors import ToolError
from tools.pull_requests.description import Description, marker_of
from tools.pull_requests.preparing import Push
from tools.pull_requests.request import Request


def publish(request: Request, push: Push, description: Description) -> PullRequest:
    """Raises ToolError."""
    found = request.find()
    if found and _has_had(found, push):
        return found
    if found or request.target.number:
        found = request.require_as_shown(found)
    _push(request, push)
    try:
        return (
            _update(request, found, push, description)
            if found
            else _open(request, push, description)
        )
    except CodeHostError as error:
        raise ToolError(f"{error} The commits are on the branch {request.target.branch}.") from None


def _has_had(found: PullRequest, push: Push) -> bool:
    """A description gets its marker only after the push."""
    has_ended_with_it = found.state is not State.OPEN and found.head == push.tip
    return marker_of(push.own) in found.body or has_ended_with_it


def _push(request: Request, push: Push) -> None:
    outgoing, branch = request.outgoing, request.target.branch
    now = outgoing.tip_on_host(branch)
    if now == push.tip:
        return
    if now == push.expected:
        outgoing.upload_large_files(push.large_files)
        outgoing.push(push.tip, branch, expected=push.expected)
    elif not (now and outgoing.contains(outgoing.fetch(branch), push.own)):
        raise ToolError(f"Someone has changed the branch {branch} just now.")


def _open(request: Request, push: Push, description: Description) -> PullRequest:
    target = request.target
    try:
        return request.api.open_request(
            target.repository,
            branch=target.branch,
            base=target.base,
            title=description.title,
            body=description.added_to("", push.own),
        )
    except CodeHostError:
        # The answer may have been lost, or an attempt before a crash may have arrived late.
        if found := _found_after_all(request):
            return found
        raise


def _found_after_all(request: Request) -> PullRequest | None:
    try:
        return request.find()
    except CodeHostError:
        return None


def _update(
    request: Request, found: PullRequest, push: Push, description: Description
) -> PullRequest:
    """The description is read again, because a person may have edited it during the push."""
    body = (request.find() or found).body
    if (longer := description.added_to(body, push.own)) != body:
        request.api.describe(request.target.repository, found.number, longer)
    return found
