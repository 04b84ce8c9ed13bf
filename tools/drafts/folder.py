"""A draft's folder: the copy, and what Helix noted when it made the copy."""

import json
import math
import os
import stat
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from tools.changes.capture.git_originals import GitOriginals
from tools.core.tree import is_bulk, remove, replace_file, walk

# A path's mode, size and time of last change. A copy keeps all three.
Stamps = dict[str, tuple[int, int, int]]


@dataclass(frozen=True)
class StartOfRepository:
    """A git repository of the draft, as it was copied."""

    folder: str  # where its `.git` is in the draft; "" for the root
    prefix: str  # where that folder is in the repository; not "" if the workspace is a subfolder
    commit: str  # "" if it had none
    tips: Sequence[str] = field(default=(), compare=False, repr=False)  # what its refs pointed to
    branch: str = field(default="", compare=False)  # "" if HEAD was detached
    # The commit of each remote-tracking branch, by a name such as `origin/main`.
    fetched: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Start:
    secrets: tuple[str, ...] = ()  # the secret files, of which the draft has empty stand-ins
    left_out: tuple[str, ...] = ()  # the folders that were not copied
    repositories: tuple[StartOfRepository, ...] = ()
    size: int = 0  # in bytes


@dataclass(frozen=True)
class DraftFolder:
    path: Path

    @property
    def top(self) -> Path:
        """Stands for the top of the workspace's repository. Usually this is `tree` itself."""
        return self.path / "tree"

    @property
    def tree(self) -> Path:
        """The copy. That of a subfolder lies as deep in `top` as it does in its repository."""
        return self.top / self.prefix

    @property
    def originals(self) -> Path:
        """The files as they began. They are kept for a hosted agent, and for a fresh checkout."""
        return self.path / "originals"

    @property
    def originals_in_git(self) -> GitOriginals:
        """Those of them that git has, which are not copied."""
        return GitOriginals(self.path / "originals-in-git")

    @property
    def prefix(self) -> str:
        try:
            return os.fsdecode((self.path / "prefix").read_bytes())
        except FileNotFoundError:
            return ""

    def begin(self, prefix: str = "") -> None:
        """Make the folder anew, without what an earlier attempt left."""
        remove(self.path)
        self.path.mkdir(parents=True, mode=0o700)
        (self.path / "prefix").write_bytes(os.fsencode(prefix))

    @property
    def is_ready(self) -> bool:
        return self._start_file.exists() and self.tree.is_dir()

    @property
    def start(self) -> Start:
        try:
            return _read_start(self._start_file, self._start_file.stat().st_mtime_ns)
        except FileNotFoundError:
            return Start()

    def mark_as_ready(self, start: Start) -> None:
        """This comes last, so a copy that a crash cut off is never taken for a draft."""
        replace_file(self._start_file, json.dumps(asdict(start)).encode())

    def settings_of(self, repository: StartOfRepository) -> Path:
        """Where the repository's config is kept as it was, out of any command's reach."""
        return self.path / "git" / repository.folder / ".git"

    def stamps_now(self) -> Stamps:
        """Stamp all that could ever leave the draft.

        A hosted agent could put a file's time back. So once there are originals to compare with,
        a file that has been touched since gets the time of that, which no program can set.
        """
        kept_at = self.originals.stat().st_ctime_ns if self.originals.exists() else math.inf
        stamps = {}
        stays = self.stays_in_the_draft
        for name, entry in walk(self.tree, prune=stays):
            try:
                status = entry.stat(follow_symlinks=False)
            except (FileNotFoundError, NotADirectoryError):  # a process has just removed it
                continue
            if stat.S_ISDIR(status.st_mode):
                if not stays(name):
                    stamps[name] = (status.st_mode, 0, 0)
            elif entry.name.lower() != ".git":
                is_touched = status.st_ctime_ns > kept_at
                time = status.st_ctime_ns if is_touched else status.st_mtime_ns
                stamps[name] = (status.st_mode, status.st_size, time)
        return stamps

    def stamps_at_start(self) -> Stamps:
        stored = json.loads((self.path / "stamps.json").read_bytes())
        return {name: (mode, size, time) for name, (mode, size, time) in stored.items()}

    def note_stamps(self) -> None:
        replace_file(self.path / "stamps.json", json.dumps(self.stamps_now()).encode())

    @property
    def stays_in_the_draft(self) -> Callable[[str], bool]:
        """A function that says whether a folder holds git's internals or installed packages."""
        return partial(_stays_in_the_draft, str(self.tree))

    @property
    def _start_file(self) -> Path:
        return self.path / "start.json"


def _stays_in_the_draft(tree: str, folder: str) -> bool:
    return is_bulk(folder.lower()) or os.access(f"{tree}/{folder}/pyvenv.cfg", os.F_OK)


@lru_cache(maxsize=256)
def _read_start(file: Path, _version: int) -> Start:
    stored = json.loads(file.read_bytes())
    repositories = tuple(StartOfRepository(**each) for each in stored["repositories"])
    return Start(tuple(stored["secrets"]), tuple(stored["left_out"]), repositories, stored["size"])
