"""The bare repositories into which Helix fetches: one for the URL, and one for each submodule."""

import fcntl
import hashlib
import os
import re
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tools.clones import sources
from tools.clones.git import Git, GitFailed, Report
from tools.clones.sources import Source
from tools.core.allowance import Checkpoint
from tools.core.errors import ToolError
from tools.core.text import storable

SUBMODULE = "160000"
_MOST_SUBMODULES = 200
_BLOCK = 4096  # what even an empty file is counted as
_LARGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\n"
    rb"oid sha256:([0-9a-f]{64})\nsize ([0-9]{1,15})\n"
)
_WAIT_SECONDS = 0.1


@dataclass(frozen=True)
class Tip:
    branch: str
    commit: str  # "" in an empty repository


@dataclass(frozen=True)
class LargeFile:
    """A file of Git LFS. The commit holds only its hash and its size."""

    oid: str
    size: int

    @property
    def stored_as(self) -> str:
        return f"lfs/objects/{self.oid[:2]}/{self.oid[2:4]}/{self.oid}"


@dataclass(frozen=True)
class Mirror:
    source: Source
    git: Git

    @property
    def path(self) -> Path:
        return self.git.folder

    def has(self, commit: str) -> bool:
        if not (commit and self.path.is_dir()):
            return False
        return self.git.succeeds("rev-list", "--max-count=1", "--end-of-options", commit, "--")

    def branches(self) -> dict[str, str]:
        listed = self.git.text(
            "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads"
        )
        return dict(line.split(" ") for line in listed.split("\n") if line)

    def default_branch(self) -> str:
        return self.git.text("symbolic-ref", "HEAD").removeprefix("refs/heads/")

    def size_of(self, commit: str) -> int:
        """The bytes that the commit's files need on the disk. A pack can be far smaller."""
        sizes = (entry.split()[3] for entry in self.git.names("ls-tree", "-rlz", commit))
        return sum(max(_BLOCK, int(size)) for size in sizes if size.isdigit())

    @contextmanager
    def at(self, commit: str) -> Iterator[Git]:
        """Give a git whose index has the commit, and whose folder is an empty work tree."""
        with tempfile.TemporaryDirectory(dir=self.path, prefix="tmp_") as temporary:
            tree = Path(temporary, "tree")
            tree.mkdir()
            git = replace(self.git, folder=tree).given(
                GIT_DIR=str(self.path), GIT_WORK_TREE=str(tree), GIT_INDEX_FILE=f"{temporary}/index"
            )
            git("read-tree", commit or "--empty")  # it refuses paths such as `..` and `.git`
            yield git

    def large_files(self, commit: str) -> dict[str, LargeFile]:
        with self.at(commit) as git:
            entries = _entries(git, ":(attr:filter=lfs)")
        ids = {name: oid for name, (mode, oid) in entries.items() if mode.startswith("100")}
        if not ids:
            return {}
        sizes = self.git("cat-file", "--batch-check=%(objectsize)", input=_lines(ids)).split()
        small = {n: int(s) for n, s in zip(ids, sizes, strict=True) if int(s) <= _LARGEST_POINTER}
        texts = self.git("cat-file", "--batch=", input=_lines({name: ids[name] for name in small}))
        found, at = {}, 0
        for name, size in small.items():  # each text stands between two line breaks
            if pointer := _POINTER.fullmatch(texts, at + 1, at + 1 + size):
                found[name] = LargeFile(pointer[1].decode(), int(pointer[2]))
            at += size + 2
        return found

    def submodules(self, commit: str) -> Iterator[tuple[str, str, str, str]]:
        """Yield the path, the name, the URL and the commit of each."""
        try:
            listed = self.git.names(
                "config", "--no-includes", "-lz", f"--blob={commit}:.gitmodules"
            )
        except GitFailed:
            return
        settings = {key: value for key, _, value in (each.partition("\n") for each in listed)}
        with self.at(commit) as git:
            entries = _entries(git)
        for key, path in settings.items():
            mode, pinned = entries.get(path, ("", ""))
            if (found := re.fullmatch(r"submodule\.(.+)\.path", key)) and mode == SUBMODULE:
                del entries[path]
                yield path, found[1], settings.get(f"submodule.{found[1]}.url", ""), pinned


@dataclass(frozen=True)
class Part:
    """A repository at one commit, and its folder in the workspace."""

    folder: str  # "" for the workspace's own
    mirror: Mirror
    commit: str  # "" in an empty repository
    name: str = ""  # a submodule's, in its `parent`
    parent: str = ""


@dataclass(frozen=True)
class Mirrors:
    folder: Path
    source: Source
    checkpoint: Checkpoint
    report: Report = lambda step, percent: None

    @property
    def top(self) -> Mirror:
        return self.of(self.source)

    def of(self, source: Source) -> Mirror:
        name = hashlib.sha256(os.fsencode(source.url)).hexdigest()[:20]
        return Mirror(source, Git(self.folder / f"{name}.git", self.checkpoint, self.report))

    def parts(self, commit: str, problems: list[str]) -> Iterator[Part]:
        """Yield the repository and its submodules, outer ones first.

        A part's own submodules are looked up after it was yielded, so the caller can fetch it.
        """
        pending, count = deque([Part("", self.top, commit)]), 0
        while pending:
            yield (part := pending.popleft())
            if not part.mirror.has(part.commit):
                continue
            for path, name, url, pinned in part.mirror.submodules(part.commit):
                folder = os.path.join(part.folder, path)
                if (count := count + 1) > _MOST_SUBMODULES:
                    raise ToolError(f"The repository has more than {_MOST_SUBMODULES} submodules.")
                try:
                    mirror = self.of(sources.of_submodule(url, part.mirror.source))
                except ToolError as error:
                    problems.append(f"The submodule {storable(folder)} is left empty. {error}")
                else:
                    pending.append(Part(folder, mirror, pinned, name, part.folder))

    def fetched_parts(self, commit: str) -> list[Part]:
        return [p for p in self.parts(commit, []) if not p.folder or p.mirror.has(p.commit)]

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold this to write to the mirrors. The kernel frees it if its holder dies."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self.folder / "lock").open("w") as file:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                self.checkpoint()
                time.sleep(_WAIT_SECONDS)
            yield


def _entries(git: Git, *pathspec: str) -> dict[str, tuple[str, str]]:
    """The mode and the object of each path in the index."""
    listed = (entry.split("\t", 1) for entry in git.names("ls-files", "-sz", "--", *pathspec))
    return {name: (about.split()[0], about.split()[1]) for about, name in listed}


def _lines(ids: dict[str, str]) -> bytes:
    return "".join(f"{oid}\n" for oid in ids.values()).encode()
