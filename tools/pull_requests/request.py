"""One pull request: what Helix knows of it, and finding it on its code host."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from tools.changes.draft_facts import RequestTarget
from tools.clones.git import Git
from tools.code_hosts.api import CodeHostApi, PullRequest, State
from tools.code_hosts.registry import api_of
from tools.context import Context
from tools.core.errors import ToolError
from tools.pull_requests.description import marker_of
from tools.pull_requests.outgoing import Outgoing
from tools.secrets.code_hosts import CodeHost

_CLOCKS_MAY_DIFFER = timedelta(days=1)


class NotAsShown(ToolError):
    """The request is no longer what its review said. `found` is None if it was deleted."""

    def __init__(self, message: str, found: PullRequest | None) -> None:
        super().__init__(message)
        self.found = found


@dataclass(frozen=True)
class Request:
    target: RequestTarget
    commits: Sequence[str]  # those that Helix has pushed to its branch or tried to, oldest first
    since: datetime  # when Helix first tried
    context: Context  # the workspace's

    @cached_property
    def host(self) -> CodeHost:
        """Raises ToolError unless the connection still leads to where the review said."""
        target = self.target
        host = self.context.keyring.code_hosts.get(target.connection)
        if host is None or (host.kind, host.address) != (target.code_host, target.address):
            raise ToolError(f"The connection {target.connection} has been removed or changed.")
        return host

    @cached_property
    def api(self) -> CodeHostApi:
        return api_of(self.host)

    @cached_property
    def outgoing(self) -> Outgoing:
        """It is in the run's own folder, so it outlasts a crash."""
        git = Git(self.context.scratch / "outgoing.git", self.context.checkpoint)
        return Outgoing(git, self.host, self.target.repository)

    def find(self) -> PullRequest | None:
        """Also finds a request that Helix opened without hearing the answer. Raises ToolError."""
        target = self.target
        if target.number:
            return self.api.pull_request(target.repository, target.number)
        if not self.commits:
            return None
        since = self.since - _CLOCKS_MAY_DIFFER
        for each in self.api.requests_from(target.repository, target.branch, since):
            is_ours = any(marker_of(commit) in each.body for commit in self.commits)
            if is_ours or each.state is State.OPEN:
                return each
        return None

    def require_as_shown(self, found: PullRequest | None) -> PullRequest:
        """For a request that is to be updated. Raises NotAsShown."""
        if found is None or found.state is not State.OPEN:
            fate = found.state if found else "deleted"
            raise NotAsShown(
                f"It has been {fate} meanwhile, so the work needs a new request.", found
            )
        if found.base != self.target.base:
            raise NotAsShown(f"It now asks to be merged into {found.base[:200]}.", found)
        return found
