"""GitLab's REST API. It calls a pull request a merge request, and a repository a project."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote

from pydantic import BaseModel

from tools.code_hosts.api import CodeHostApi, PullRequest, Repository, State
from tools.code_hosts.http import Http
from tools.secrets.code_hosts import CodeHost

_DEVELOPER = 30  # the lowest access level that may push
# A request is locked for the moment that it takes to merge it.
_STATES = {"opened": State.OPEN, "merged": State.MERGED, "locked": State.MERGED}


class _User(BaseModel):
    id: int
    username: str


class _Member(BaseModel):
    access_level: int
    state: str = "active"


class _Project(BaseModel):
    default_branch: str | None = None


class _MergeRequest(BaseModel):
    iid: int
    state: str
    description: str | None = None
    target_branch: str
    sha: str | None = None
    source_project_id: int | None = None
    target_project_id: int

    def plain(self) -> PullRequest:
        state = _STATES.get(self.state, State.CLOSED)
        return PullRequest(
            self.iid, state, self.target_branch, self.sha or "", self.description or ""
        )


class GitLab(CodeHostApi):
    def __init__(self, host: CodeHost) -> None:
        super().__init__(host)
        self.http = Http(host, f"{host.address}/api/v4", {"Authorization": f"Bearer {host.token}"})

    def account(self) -> str:
        return self.http.get(_User, "user").username

    def pull_request(self, repository: str, number: int) -> PullRequest | None:
        found = self.http.find(_MergeRequest, f"{_project(repository)}/merge_requests/{number}")
        return found.plain() if found else None

    def requests_from(self, repository: str, branch: str, since: datetime) -> Iterator[PullRequest]:
        route = f"{_project(repository)}/merge_requests"
        for each in self.http.each(_MergeRequest, route, state="all", source_branch=branch):
            if each.source_project_id == each.target_project_id:
                yield each.plain()

    def open_request(
        self, repository: str, *, branch: str, base: str, title: str, body: str
    ) -> PullRequest:
        route = f"{_project(repository)}/merge_requests"
        request = {"source_branch": branch, "target_branch": base, "title": title}
        return self.http.send(_MergeRequest, "POST", route, request | {"description": body}).plain()

    def describe(self, repository: str, number: int, body: str) -> None:
        route = f"{_project(repository)}/merge_requests/{number}"
        self.http.send(_MergeRequest, "PUT", route, {"description": body})

    def page_of(self, repository: str, number: int) -> str:
        return f"{self.host.address}/{repository}/-/merge_requests/{number}"

    def _repository(self, repository: str) -> Repository | None:
        if not (found := self.http.find(_Project, _project(repository))):
            return None
        may_push = self._is_a_developer(repository, self.http.get(_User, "user"))
        return Repository(found.default_branch or "", may_push)

    def _may_write(self, repository: str, user: str) -> bool:
        namesakes = self.http.each(_User, "users", username=user)
        return any(self._is_a_developer(repository, each) for each in namesakes)

    def _is_a_developer(self, repository: str, user: _User) -> bool:
        """`members/all` also has those who are members through a group."""
        member = self.http.find(_Member, f"{_project(repository)}/members/all/{user.id}")
        return member is not None and member.state == "active" and member.access_level >= _DEVELOPER


def _project(repository: str) -> str:
    return f"projects/{quote(repository, safe='')}"
