"""GitHub's REST API, on github.com or on GitHub Enterprise."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from urllib.parse import quote, urlsplit

from pydantic import AwareDatetime, BaseModel

from tools.code_hosts.api import CodeHostApi, PullRequest, Repository, State
from tools.code_hosts.http import Http
from tools.secrets.code_hosts import CodeHost


class _User(BaseModel):
    login: str


class _Permissions(BaseModel):
    push: bool = False


class _Repository(BaseModel):
    default_branch: str
    permissions: _Permissions = _Permissions()


class _Access(BaseModel):
    permission: str


class _Name(BaseModel):
    id: int


class _Side(BaseModel):
    ref: str
    sha: str
    label: str | None = None
    repo: _Name | None = None  # a fork may have been deleted


class Pull(BaseModel):
    number: int
    state: State
    created_at: AwareDatetime
    merged_at: str | None = None
    body: str | None = None
    head: _Side
    base: _Side

    def plain(self) -> PullRequest:
        state = State.MERGED if self.merged_at else self.state
        return PullRequest(self.number, state, self.base.ref, self.head.sha, self.body or "")


class GitHub(CodeHostApi):
    def __init__(self, host: CodeHost) -> None:
        super().__init__(host)
        self.http = self._connect()

    def account(self) -> str:
        return self.http.get(_User, "user").login

    def pull_request(self, repository: str, number: int) -> PullRequest | None:
        found = self.http.find(Pull, f"repos/{repository}/pulls/{number}")
        return found.plain() if found else None

    def requests_from(self, repository: str, branch: str, since: datetime) -> Iterator[PullRequest]:
        pulls = self._pulls_from(repository, branch, since)
        return (pull.plain() for pull in pulls if pull.head.repo == pull.base.repo)

    def open_request(
        self, repository: str, *, branch: str, base: str, title: str, body: str
    ) -> PullRequest:
        request = {"head": branch, "base": base, "title": title, "body": body}
        return self.http.send(Pull, "POST", f"repos/{repository}/pulls", request).plain()

    def describe(self, repository: str, number: int, body: str) -> None:
        self.http.send(Pull, "PATCH", f"repos/{repository}/pulls/{number}", {"body": body})

    def page_of(self, repository: str, number: int) -> str:
        return f"{self.host.address}/{repository}/pull/{number}"

    def _connect(self) -> Http:
        headers = {
            "Authorization": f"Bearer {self.host.token}",
            "Accept": "application/vnd.github+json",
        }
        return Http(self.host, api_address(self.host.address), headers)

    def _pulls_from(self, repository: str, branch: str, since: datetime) -> Iterable[Pull]:
        head = f"{repository.partition('/')[0]}:{branch}"
        return self.http.each(Pull, f"repos/{repository}/pulls", state="all", head=head)

    def _repository(self, repository: str) -> Repository | None:
        found = self.http.find(_Repository, f"repos/{repository}")
        return Repository(found.default_branch, found.permissions.push) if found else None

    def _may_write(self, repository: str, user: str) -> bool:
        route = f"repos/{repository}/collaborators/{quote(user)}/permission"
        access = self.http.find(_Access, route)
        return access is not None and access.permission in ("write", "admin", "owner")


def api_address(address: str) -> str:
    """GitHub's own servers have their API on a host of its own."""
    host = urlsplit(address).netloc
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{address}/api/v3"
