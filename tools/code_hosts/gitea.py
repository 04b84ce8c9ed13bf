"""Gitea's API. For what Helix needs it follows GitHub's, except in the ways below."""

from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile

from tools.code_hosts.github import GitHub, Pull
from tools.code_hosts.http import CodeHostError, Http


class Gitea(GitHub):
    def page_of(self, repository: str, number: int) -> str:
        return f"{self.host.address}/{repository}/pulls/{number}"

    def _connect(self) -> Http:
        headers = {"Authorization": f"token {self.host.token}"}
        return Http(self.host, f"{self.host.address}/api/v1", headers)

    def _pulls_from(self, repository: str, branch: str, since: datetime) -> Iterable[Pull]:
        """Its list has no filter on the branch. Only the label keeps a deleted branch's name."""
        newest_first = self.http.each(Pull, f"repos/{repository}/pulls", state="all", limit="50")
        recent = takewhile(lambda pull: pull.created_at >= since, newest_first)
        return (pull for pull in recent if pull.head.label == branch)

    def _may_write(self, repository: str, user: str) -> bool:
        try:
            return super()._may_write(repository, user)
        except CodeHostError as error:
            if error.status != 403:
                raise
        raise CodeHostError(
            f"Gitea tells only a repository's administrators who may write to it. Make the account "
            f"of the connection {self.host.name} an administrator of {repository}.",
            403,
        )
