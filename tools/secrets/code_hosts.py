"""A connection to a code host. Only Helix itself uses it: no command ever gets its token."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

TITLES = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}
# The user name that goes with a token. Gitea takes any.
_GIT_USERS = {"github": "x-access-token", "gitlab": "oauth2", "gitea": "helix"}
_URL = re.compile(
    r"(?P<scheme>https?|ssh)://(?:[^/@\s]*@)?(?P<host>[\w.-]+|\[[0-9a-f:]+\])"
    r"(?::(?P<port>\d{1,5}))?(?P<path>/.*)?",
    re.IGNORECASE | re.ASCII,
)
_LIKE_SCP = re.compile(r"(?:[\w.-]+@)?(?P<host>[\w.-]+):(?!//)(?P<path>.+)", re.ASCII)
_NAME = re.compile(r"(?!\.+$)[\w.-]+", re.ASCII)
_PORTS = {"http": 80, "https": 443}
_HELPER = (
    '!f() { test "$1" = get && printf "username=%s\\npassword=%s\\n" '
    '"$HELIX_GIT_USER" "$HELIX_GIT_TOKEN"; :; }; f'
)


@dataclass(frozen=True)
class CodeHost:
    name: str  # the connection's
    kind: str  # a key of TITLES
    address: str  # of its web pages, with no slash at the end
    token: str = field(repr=False)

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def secret_values(self) -> dict[str, str]:
        """The token, and the form in which git sends it, each with its label."""
        return dict.fromkeys((self.token, self.basic_login), self.name)

    @property
    def basic_login(self) -> str:
        return b64encode(f"{_GIT_USERS[self.kind]}:{self.token}".encode()).decode()

    def repository_at(self, url: str) -> str:
        """Return `owner/name` if a git URL is that of a repository on this host, or else "".

        An SSH address counts if it has the same host name.
        """
        own = urlsplit(self.address)
        found = _URL.fullmatch(url) or _LIKE_SCP.fullmatch(url)
        if not found or found["host"].lower().strip("[]") != own.hostname:
            return ""
        scheme, path = (found.groupdict().get("scheme") or "ssh").lower(), found["path"] or ""
        if scheme != "ssh":
            origin = scheme, int(found["port"] or _PORTS[scheme])
            if origin != (own.scheme, own.port or _PORTS[own.scheme]):
                return ""
            if not path.startswith(f"{own.path}/"):
                return ""
            path = path.removeprefix(own.path)
        path = path.strip("/").removesuffix(".git")
        return path if self.is_a_repository_name(path) else ""

    def is_a_repository_name(self, path: str) -> bool:
        """Only GitLab has groups within groups."""
        parts = path.split("/")
        has_the_depth = len(parts) == 2 or (len(parts) > 2 and self.kind == "gitlab")
        return has_the_depth and all(map(_NAME.fullmatch, parts))

    def git_url(self, repository: str) -> str:
        return f"{self.address}/{repository}.git"

    def git_variables(self) -> dict[str, str]:
        """The environment that lets a git of Helix's own sign in here. Never for a sandbox.

        Git and Git LFS ask the helper only for this address, and git follows no redirect.
        """
        settings = [
            ("credential.helper", ""),  # no other helper is told the token
            (f"credential.{self.address}.helper", _HELPER),
            ("http.followRedirects", "false"),
        ]
        variables = {
            "HELIX_GIT_USER": _GIT_USERS[self.kind],
            "HELIX_GIT_TOKEN": self.token,
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": str(len(settings)),
        }
        for number, (key, value) in enumerate(settings):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables


def code_host_for(url: str, code_hosts: Iterable[CodeHost]) -> CodeHost | None:
    """Return the code host that has the repository at a git URL. Of several, the first by name."""
    serving = (each for each in code_hosts if each.repository_at(url))
    return min(serving, key=lambda each: (-len(each.address), each.name), default=None)
