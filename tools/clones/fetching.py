"""Fetching a repository into its mirrors, with its submodules and its large files."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from tools.clones import checkout, lfs
from tools.clones.git import Git, GitFailed
from tools.clones.guard import Guard, PublicHosts, guarding
from tools.clones.mirrors import LargeFile, Mirror, Mirrors, Part, Tip
from tools.clones.sources import Source, Transport
from tools.core.allowance import Checkpoint
from tools.core.errors import ToolError
from tools.core.text import count, shorten, size, some, storable
from tools.core.tree import remove, walk
from tools.secrets.code_hosts import CodeHost, code_host_for
from tools.secrets.redaction import Redactor

_FREE_AFTERWARDS = 200_000_000
_MEASURE_SECONDS = 1
_SILENT_SECONDS = 60
_A_DAY = 86_400
_SSH = f"ssh -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval={_SILENT_SECONDS // 3}"
# What git says, and what a person can do about it.
_ADVICE = {
    ("could not read Username", "Authentication failed", "error: 401", "error: 403"): (
        "The server did not let Helix in. Check the address, and give a token that may read the "
        "repository."
    ),
    ("not found", "error: 404", "does not appear to be a git repository", "does not exist"): (
        "No repository was found there. Check the address, and the token if it is private."
    ),
    ("error: 301", "error: 302", "error: 307", "error: 308"): (
        "The repository has moved, and Helix follows no redirect with a token."
    ),
    ("certificate",): "The server's certificate is not trusted. See SSL_CERT_FILE in the manual.",
}


class NotFetched(ToolError):
    """The server did not give what it was asked for."""


class NoSuchBranch(ToolError):
    pass


@dataclass(frozen=True)
class Fetcher:
    """Its methods raise ToolError. Hold the mirrors' lock."""

    mirrors: Mirrors
    reach: PublicHosts
    code_hosts: Sequence[CodeHost]
    largest: int  # bytes, for the mirrors and again for the files of one commit
    notes: list[str] = field(default_factory=list)  # sentences on what was left out

    def fetch_branches(self) -> None:
        self.mirrors.report("Connecting", None)
        self._fetch(self.mirrors.top)

    def tip_of(self, branch: str) -> Tip:
        """Where a branch was when it was last fetched. "" stands for the default branch."""
        top = self.mirrors.top
        tips, name = top.branches(), branch or top.default_branch()
        if not branch and name not in tips and len(tips) == 1:
            [name] = tips  # `git init --bare` made HEAD name a branch that nobody has pushed
        if tips and name not in tips:
            known = some([storable(each) for each in tips], 10)
            raise NoSuchBranch(f"The repository has no branch {storable(name)}. It has: {known}.")
        return Tip(name, tips.get(name, ""))

    def complete(self, tip: Tip) -> None:
        """Fetch the submodules and the large files of a commit, and check that all of it fits."""
        needed = 0
        for part in self.mirrors.parts(tip.commit, self.notes):
            if not part.commit or (part.folder and not self._fetch_submodule(part)):
                continue
            self._require_fits(needed := needed + part.mirror.size_of(part.commit))
            large = part.mirror.large_files(part.commit)
            self._require_fits(needed := needed + sum(file.size for file in large.values()))
            if missing := {
                f for f in large.values() if not (part.mirror.path / f.stored_as).exists()
            }:
                self._fetch_large_files(part.mirror, missing)

    def _fetch_submodule(self, part: Part) -> bool:
        mirror = part.mirror
        try:
            if not mirror.has(part.commit):
                self._fetch(mirror)
            if not mirror.has(part.commit):  # it is on no branch
                with self._online(mirror.source, mirror.git) as (git, url):
                    git("fetch", "--progress", "--", url, f"{part.commit}:refs/kept/{part.commit}")
        except NotFetched as error:
            self.notes.append(f"The submodule {storable(part.folder)} is left empty. {error}")
            return False
        return True

    def _fetch_large_files(self, mirror: Mirror, missing: set[LargeFile]) -> None:
        problem = "Git LFS is not installed on Helix's machine."
        if checkout.has_git_lfs():
            with guarding(self.reach) as guard:
                host, url = self._login_for(mirror.source)
                problem = lfs.fetch(mirror, missing, url=url, code_host=host, proxy=guard.url)
            problem = self._safe(guard.problems[0] if problem and guard.problems else problem)
        if left := sum(not (mirror.path / file.stored_as).exists() for file in missing):
            self.notes.append(f"Git LFS: {count(left, 'file')} left as a pointer. {problem}")

    def _fetch(self, mirror: Mirror) -> None:
        _clear_leftovers(mirror)
        try:
            if mirror.path.is_dir():
                self._update(mirror)
            else:
                self._clone(mirror)
        finally:
            _clear_leftovers(mirror)

    def _clone(self, mirror: Mirror) -> None:
        """A mirror gets its name only when it is whole."""
        unfinished = mirror.path.with_suffix(".new")
        outside = replace(mirror.git, folder=self.mirrors.folder)
        with self._online(mirror.source, outside) as (git, url):
            git("clone", "--bare", "--no-local", "--progress", "--", url, str(unfinished))
        unfinished.rename(mirror.path)

    def _update(self, mirror: Mirror) -> None:
        with self._online(mirror.source, mirror.git) as (git, url):
            wanted = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            git("fetch", "--progress", "--prune", "--update-shallow", "--", url, *wanted)
            head = git.text("ls-remote", "--symref", "--", url, "HEAD").partition("\t")[0]
            if head.startswith("ref: refs/heads/"):
                git("symbolic-ref", "HEAD", head.removeprefix("ref: "))

    @contextmanager
    def _online(self, source: Source, git: Git) -> Iterator[tuple[Git, str]]:
        """Give a git that can reach the source, and the URL to use. Raises NotFetched."""
        host, url = self._login_for(source)
        measure = self._measuring()
        with guarding(self.reach) as guard:
            variables = _transport_variables(source, guard) | (host.git_variables() if host else {})
            try:
                yield replace(git, checkpoint=measure).given(**variables), url
            except GitFailed as error:
                cause = guard.problems[0] if guard.problems else _explained(str(error))
                raise NotFetched(self._safe(cause)) from None
        self._require_room()

    def _login_for(self, source: Source) -> tuple[CodeHost | None, str]:
        host = code_host_for(source.url, self.code_hosts) if source.destination else None
        return host, host.git_url(host.repository_at(source.url)) if host else source.url

    def _safe(self, text: str) -> str:
        """A server chooses these words, and may repeat the token in them."""
        values = {k: v for host in self.code_hosts for k, v in host.secret_values.items()}
        return shorten(storable(Redactor(values).redact(text)), 600)

    def _measuring(self) -> Checkpoint:
        due = time.monotonic() + _MEASURE_SECONDS

        def checkpoint() -> None:
            nonlocal due
            self.mirrors.checkpoint()
            if time.monotonic() > due:
                self._require_room()
                due = time.monotonic() + _MEASURE_SECONDS

        return checkpoint

    def _require_room(self) -> None:
        used = 0
        for _, entry in walk(self.mirrors.folder):
            with suppress(FileNotFoundError):  # git is at work in there
                used += entry.stat(follow_symlinks=False).st_size
        if used > self.largest:
            raise self._too_large()
        self._require_fits(0)

    def _require_fits(self, needed: int) -> None:
        if needed > self.largest:
            raise self._too_large()
        if (free := shutil.disk_usage(self.mirrors.folder).free) < needed + _FREE_AFTERWARDS:
            raise ToolError(f"The disk of Helix's data has only {size(free)} free. Make room.")

    def _too_large(self) -> ToolError:
        return ToolError(
            f"The repository is larger than {size(self.largest)}. An admin can raise "
            "HELIX_CLONE_LIMIT_MB."
        )


def _transport_variables(source: Source, guard: Guard) -> dict[str, str]:
    variables = {"GIT_ALLOW_PROTOCOL": source.transport.value}
    if source.transport is Transport.SSH:  # with the keys of the account that runs Helix
        own = {n: os.environ[n] for n in ("HOME", "SSH_AUTH_SOCK") if n in os.environ}
        return variables | own | {"GIT_SSH_COMMAND": os.environ.get("GIT_SSH_COMMAND", _SSH)}
    if source.transport is Transport.HTTP:
        variables["GIT_ALLOW_PROTOCOL"] = "http:https"
    if authorities := os.environ.get("SSL_CERT_FILE"):
        variables["GIT_SSL_CAINFO"] = authorities
    return variables | {
        "http_proxy": guard.url,
        "https_proxy": guard.url,
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(_SILENT_SECONDS),
    }


def _explained(said: str) -> str:
    lines = [line for line in said.split("\n") if not line.startswith("Cloning into")]
    said = " ".join(lines[-4:])
    advice = (text for words, text in _ADVICE.items() if any(word in said for word in words))
    return f"{next(advice, '')} Git said: {said}".strip()


def _clear_leftovers(mirror: Mirror) -> None:
    """A git that was killed leaves locks that would stop the next one, and half a pack."""
    remove(mirror.path.with_suffix(".new"))
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for path in mirror.path.glob(pattern):
            remove(path)
    for path in mirror.path.glob("tmp_*"):  # a draft that is being made may still use a newer one
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _A_DAY:
                remove(path)
