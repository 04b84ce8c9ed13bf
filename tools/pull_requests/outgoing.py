"""The bare repository from which Helix pushes. It has no hooks, no remotes and no user's config."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tools.clones.git import Git, GitFailed
from tools.code_hosts.http import LOOPBACK
from tools.core.errors import ToolError
from tools.core.text import shorten
from tools.core.tree import remove
from tools.git.location import Repository
from tools.git.settings import read_small_file
from tools.secrets.code_hosts import CodeHost

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_NOT_LET_IN = re.compile(r"Authentication failed|could not read Username|error: 40[13]")
_FROM_THE_HOST = re.compile(r"^remote:(?: error:)?(.*)", re.MULTILINE)
_AT_ONCE = 100


@dataclass(frozen=True)
class Outgoing:
    """Its methods raise ToolError."""

    git: Git
    host: CodeHost
    repository: str

    def create(self, found: Repository, files: Mapping[str, Path], *, like: str) -> None:
        """Borrow the workspace's objects, and add `files`. `like` is the id of a commit."""
        folder = self.git.folder
        remove(folder)
        folder.mkdir(parents=True, mode=0o700)
        hashing = "sha256" if len(like) == 64 else "sha1"
        self.git("init", "--bare", "--template=", f"--object-format={hashing}")
        # Otherwise git would run in the workspace's repository, to list its refs.
        self.git("config", "core.alternateRefsCommand", "true")
        (folder / "objects/info/alternates").write_bytes(os.fsencode(found.common_dir / "objects"))
        if shallow := read_small_file(found.common_dir / "shallow"):
            (folder / "shallow").write_bytes(shallow)
        for name, file in files.items():
            self.git.checkpoint()
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def tip_on_host(self, branch: str) -> str:
        """Return "" if the host has no such branch."""
        ref = f"refs/heads/{branch}"
        lines = self._online("ls-remote", "--", self._url, ref).split("\n")
        return next((line.split("\t")[0] for line in lines if line.endswith(f"\t{ref}")), "")

    def fetch(self, branch: str) -> str:
        """Return the branch's commit, or "" if the host has no such branch."""
        if not self.tip_on_host(branch):
            return ""
        kept = f"refs/fetched/{branch}"
        self._online("fetch", "--no-tags", "--", self._url, f"+refs/heads/{branch}:{kept}")
        return self.git.text("rev-parse", "--verify", kept)

    def upload_large_files(self, hashes: Sequence[str]) -> None:
        """The host says which of them it has already, and those are not sent."""
        if hashes and not shutil.which("git-lfs"):
            raise ToolError("The commits have files of Git LFS, which Helix's machine lacks.")
        settings = ["-c", f"lfs.url={self._url}/info/lfs", "-c", "lfs.locksverify=false"]
        for at in range(0, len(hashes), _AT_ONCE):
            some = hashes[at : at + _AT_ONCE]
            self._online(*settings, "lfs", "push", "--object-id", self._url, *some)

    def push(self, commit: str, branch: str, *, expected: str) -> None:
        """The host takes it only if the branch is still at `expected`, or for "" is absent."""
        assert not expected or self.contains(commit, expected)
        ref = f"refs/heads/{branch}"
        self._online(
            "push", f"--force-with-lease={ref}:{expected}", "--", self._url, f"{commit}:{ref}"
        )

    @property
    def _url(self) -> str:
        return self.host.git_url(self.repository)

    def _online(self, *arguments: str) -> str:
        try:
            return self.git.given(**_network_variables(self.host)).text(*arguments)
        except GitFailed as error:
            raise ToolError(self._explained(str(error))) from None

    def _explained(self, said: str) -> str:
        """If the host gave a reason of its own, git's other lines add nothing to it."""
        theirs = " ".join(_FROM_THE_HOST.findall(said)).strip()
        who = self.host.title if theirs else "Git"
        cause = f"{who} said: {shorten(theirs or said, 500).rstrip('.')}."
        if _NOT_LET_IN.search(said):
            return (
                f"The token of the connection {self.host.name} is not accepted, or may not push "
                f"to {self.repository}. {cause}"
            )
        return cause


def _network_variables(host: CodeHost) -> dict[str, str]:
    """Git reaches the host in the same way as the requests to its API do."""
    address = urlsplit(host.address)
    variables = {
        "GIT_ALLOW_PROTOCOL": address.scheme,
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": "60",
    }
    if authorities := os.environ.get("SSL_CERT_FILE"):
        variables["GIT_SSL_CAINFO"] = authorities
    for name in () if address.hostname in LOOPBACK else _PROXY_VARIABLES:
        if value := os.environ.get(name) or os.environ.get(name.upper()):
            variables[name] = value
    return variables | host.git_variables()
