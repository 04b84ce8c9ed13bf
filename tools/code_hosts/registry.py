"""The API that each kind of code host has."""

from collections.abc import Callable

from tools.code_hosts.api import CodeHostApi
from tools.code_hosts.gitea import Gitea
from tools.code_hosts.github import GitHub
from tools.code_hosts.gitlab import GitLab
from tools.secrets.code_hosts import CodeHost

_APIS: dict[str, Callable[[CodeHost], CodeHostApi]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}


def api_of(host: CodeHost) -> CodeHostApi:
    return _APIS[host.kind](host)
