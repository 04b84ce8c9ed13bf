"""Noticing that git has no credentials for its remote.

The sandbox has none of the owner's keys or credential helpers. Where a command is certain to fail
for that reason, it is turned down before any card. Where only the server can tell, it runs, and the
same advice follows git's error.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from tools.base import MissingConnection
from tools.builtin.shell import destinations, through_connections
from tools.builtin.shell.command import Command
from tools.classifier.reading import Nature, Part
from tools.context import Context
from tools.core import hosts
from tools.git import remotes
from tools.git import settings as git_settings
from tools.network.permits import is_loopback
from tools.secrets import git_signing
from tools.workspace.paths import Zone

_USES_A_REMOTE = frozenset({"push", "fetch", "pull", "clone", "ls-remote"})
_LEAVES_REMOTES_ALONE = _USES_A_REMOTE | {
    *("add", "commit", "tag", "status", "diff", "log", "show", "rev-parse", "checkout", "switch"),
    *("merge", "rebase", "stash"),
}
_NAMES_OTHER_REMOTES = {"--repo", "-C", "--git-dir", "-c", "--config"}
_CREDENTIAL_SETTING = re.compile(r"credential\..*|http\..*|core\.(sshcommand|askpass)")
_CREDENTIAL_VARIABLE = re.compile(r"GIT_(?!AUTHOR|COMMITTER).*|SSH_.*|HOME|XDG_CONFIG_HOME")
_CREDENTIAL_FILES = (".ssh", ".netrc", ".git-credentials")
_WAS_TURNED_AWAY = re.compile(
    r"^fatal: (could not read (Username|Password) for|Authentication failed for)"
    r"|: Permission denied \(|^Host key verification failed",
    re.MULTILINE,
)


class _Remote(NamedTuple):
    url: str
    is_pushed_to: bool

    @property
    def host(self) -> str:
        return remotes.host_of(self.url)

    @property
    def scheme(self) -> str:
        return _scheme_of(self.url)

    @property
    def needs_credentials(self) -> bool:
        """Anyone may be allowed to read over HTTP, and a local server may let anyone push."""
        if self.scheme != "https":
            return self.scheme == "ssh"
        has_its_own = "@" in self.url.split("/")[2]
        return self.is_pushed_to and not has_its_own and not is_loopback(hosts.split(self.host)[0])


def foreseen(command: Command, context: Context) -> MissingConnection | None:
    """Return what is missing, if the command cannot work without it."""
    parts = command.reading.parts
    if not (command.runs_git and command.reading.network and context.sandbox.works):
        return None
    if "||" in command.text or not all(_leaves_remotes_alone(part, context) for part in parts):
        return None
    if _may_have_credentials(command, context):
        return None
    needy = (remote for remote in _remotes_of(command, context) if remote.needs_credentials)
    return next((_advice(remote, context) for remote in needy), None)


def after_failure(command: Command, context: Context, output: str) -> MissingConnection | None:
    """Return what was missing, if the server turned git away."""
    if command.connections or not command.runs_git or not _WAS_TURNED_AWAY.search(output):
        return None
    used = _remotes_of(command, context)
    named = (remote for remote in used if hosts.split(remote.host)[0] in output.lower())
    return next((_advice(remote, context) for remote in named), None)


def _advice(remote: _Remote, context: Context) -> MissingConnection:
    problem = f"Git needs credentials for {remote.host}, which only a connection gives it."
    for_git = [each for each in context.keyring.connections.values() if "git" in each.programs]
    for connection in for_git:
        known = destinations.of_connection(connection)
        if any(hosts.is_within(pattern, remote.host) for pattern in known):
            return MissingConnection(
                f'{problem} Add connections: ["{connection.name}"], in a call that runs only git.'
            )
    advice = (
        f"{problem} This workspace has no connection for that host, and only an admin can add "
        "one. Trying again will not help until then."
    )
    if hostless := [each.name for each in for_git if not destinations.of_connection(each)]:
        advice += (
            f" The connection {hostless[0]} names no host. If it has these credentials, add "
            f'connections: ["{hostless[0]}"].'
        )
    return MissingConnection(advice, server=f"{remote.scheme}://{remote.host}")


def _leaves_remotes_alone(part: Part, context: Context) -> bool:
    """Whether git's remotes and credentials are the same after this part as they are now."""
    program, *rest = part.words or ("",)
    if program == "git":
        return bool(rest) and rest[0] in _LEAVES_REMOTES_ALONE and part.is_known
    if program == "cd":
        return rest in (["."], [str(context.workspace_paths.seen_at)])
    if program == ">":
        return rest == ["/dev/null"]
    return through_connections.is_plain(part) or part.nature in (Nature.TEST, Nature.FORMAT)


def _may_have_credentials(command: Command, context: Context) -> bool:
    places = [access.place for access in command.reading.accesses]
    own_settings = git_settings.of_repository(git_signing.repositories(context.root)[0])
    return bool(
        command.connections
        or command.secrets
        or any(place.secret or place.zone is Zone.OUTSIDE for place in places)
        or any(map(_CREDENTIAL_VARIABLE.fullmatch, context.variables))
        or any(os.path.lexists(context.scratch / "home" / name) for name in _CREDENTIAL_FILES)
        or any(
            _CREDENTIAL_SETTING.fullmatch(setting.key)
            for setting in git_settings.flattened(own_settings)
        )
    )


def _remotes_of(command: Command, context: Context) -> Iterator[_Remote]:
    """The servers that it uses, from the workspace's own repository."""
    git_dir = git_signing.repositories(context.root)[0]
    settings = {
        key: value
        for key, value in git_signing.settings_for(git_dir).items()
        if not _rewrites_to_ssh(key, value)
    }
    for part in command.reading.parts:
        for each in part.invocations[:1]:
            program, verb, target, *_ = (*each.words, "", "")
            if program != "git" or verb not in _USES_A_REMOTE or target is None:
                continue
            pushes = verb == "push"
            if _NAMES_OTHER_REMOTES.intersection(each.options):
                continue
            if verb == "clone" or (target and f"remote.{target}.url" not in settings):
                urls = [remotes.rewritten(target, settings, pushes=pushes)]
            else:
                urls = remotes.used_by([verb, target], settings, destinations.branch_of(git_dir))
            found = (_Remote(url, pushes) for url in urls[:1])
            yield from (each for each in found if each.scheme and hosts.is_one_host(each.host))


def _rewrites_to_ssh(key: str, value: str) -> bool:
    """The sandbox leaves out the owner's rewrites of HTTPS addresses to SSH."""
    is_a_rewrite = key.startswith("url.") and key.endswith("insteadof")
    return is_a_rewrite and value.startswith("http") and _scheme_of(key[4:]) == "ssh"


def _scheme_of(url: str) -> str:
    """Return `http`, `https` or `ssh`, or "" for a remote that takes no credentials."""
    if "://" not in url:
        return "ssh" if remotes.host_of(url) else ""
    scheme = url.partition("://")[0].lower().removeprefix("git+")
    return scheme if scheme in ("http", "https", "ssh") else ""
