"""What Helix asks of a code host."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from tools.code_hosts.http import CodeHostError
from tools.secrets.code_hosts import CodeHost

_USER = re.compile(r"\w[\w.-]{0,254}(\[bot\])?", re.ASCII)


@dataclass(frozen=True)
class Repository:
    default_branch: str
    may_push: bool  # the token's account


class State(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


@dataclass(frozen=True)
class PullRequest:
    number: int
    state: State
    base: str  # the branch that it would be merged into
    head: str  # its last commit
    body: str


class CodeHostApi(ABC):
    """A repository is named as `owner/name`. Every method may raise CodeHostError."""

    def __init__(self, host: CodeHost) -> None:
        self.host = host

    @abstractmethod
    def account(self) -> str:
        """Return the name of the token's account."""

    def repository(self, repository: str) -> Repository:
        found = self.host.is_a_repository_name(repository) and self._repository(repository)
        if not found:
            raise CodeHostError(
                f"{self.host.title} has no repository {repository[:200]}, or the token of the "
                f"connection {self.host.name} may not see it.",
                404,
            )
        return found

    def may_write(self, repository: str, user: str) -> bool:
        """Whether the user of this name may push to the repository. Both may be any text."""
        is_well_formed = self.host.is_a_repository_name(repository) and _USER.fullmatch(user)
        return bool(is_well_formed) and self._may_write(repository, user)

    @abstractmethod
    def pull_request(self, repository: str, number: int) -> PullRequest | None:
        """Return None if it has been deleted."""

    @abstractmethod
    def requests_from(self, repository: str, branch: str, since: datetime) -> Iterator[PullRequest]:
        """Yield the requests, in any state, from a branch of the repository and not of a fork.

        Those that were opened before `since` may be left out.
        """

    @abstractmethod
    def open_request(
        self, repository: str, *, branch: str, base: str, title: str, body: str
    ) -> PullRequest: ...

    @abstractmethod
    def describe(self, repository: str, number: int, body: str) -> None:
        """Replace a request's description."""

    @abstractmethod
    def page_of(self, repository: str, number: int) -> str:
        """Return a request's web address. It is made here, so that it is always on this host."""

    @abstractmethod
    def _repository(self, repository: str) -> Repository | None: ...

    @abstractmethod
    def _may_write(self, repository: str, user: str) -> bool: ...
