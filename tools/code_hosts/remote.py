"""Finding the code host of a workspace's repository.

Only the folder's own config is read, never a draft's, which a command could have rewritten.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tools.core.errors import ToolError
from tools.core.text import shorten, storable
from tools.git import remotes, settings
from tools.git.location import Repository
from tools.secrets.code_hosts import CodeHost, code_host_for


class NoRemote(ToolError):
    """No connection leads to the workspace's repository. The message says why."""


@dataclass(frozen=True)
class Remote:
    name: str
    host: CodeHost
    repository: str  # as `owner/name`
    upstreams: Mapping[str, str]  # for each local branch that tracks one there, its name there


def remote_of(found: Repository | None, code_hosts: Iterable[CodeHost]) -> Remote:
    """Take the remote `origin`, or else the only one. Raises NoRemote."""
    if found is None:
        raise NoRemote("The workspace is not a git repository.")
    config = settings.in_force(settings.of_repository(found.git_dir), found.git_dir, "")
    urls = _by_name(config, "remote", "url")
    name = next(iter(urls)) if len(urls) == 1 else "origin"
    if name not in urls:
        raise NoRemote("The workspace's repository has no remote named origin.")
    if not (host := code_host_for(urls[name], code_hosts)):
        server = shorten(storable(remotes.host_of(urls[name])), 100)
        raise NoRemote(
            f"The workspace has no connection to the code host at {server}. An admin can add one "
            "under Connections."
            if server
            else "The remote of the workspace's repository is not on a code host."
        )
    upstreams = {
        branch: ref.removeprefix("refs/heads/")
        for branch, ref in _by_name(config, "branch", "merge").items()
        if config.get(f"branch.{branch}.remote") == name
    }
    return Remote(name, host, host.repository_at(urls[name]), upstreams)


def _by_name(config: Mapping[str, str], section: str, setting: str) -> dict[str, str]:
    keys = (re.fullmatch(rf"{section}\.(.+)\.{setting}", key) for key in config)
    return {key[1]: config[key[0]] for key in keys if key}
