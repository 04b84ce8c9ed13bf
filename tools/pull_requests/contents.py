"""Looking into all that a push would publish, including what later commits remove again."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from tools.clones.git import Git, GitFailed
from tools.core.blobs import hash_file
from tools.core.errors import ToolError
from tools.core.text import some

_POINTER = re.compile(
    rb"\nversion https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n"
)
_PIECE = 8_000_000


def new_objects(git: Git, tip: str, published: Iterable[str]) -> bytes:
    """Return the commits, trees and files that the host lacks, one after the other."""
    known = [f"^{commit}" for commit in published if commit]
    ids = git("rev-list", "--objects", "--no-object-names", tip, *known)
    return git("cat-file", "--batch", input=ids)


def gather_large_files(git: Git, objects: bytes, workspace_git_dir: Path) -> list[str]:
    """Return the hashes of the LFS files that the objects point to, and that are now at hand.

    The others are neither in the draft nor in the workspace, so only the host can have them.
    """
    hashes = sorted({found.decode() for found in _POINTER.findall(objects)})
    for each in hashes:
        git.checkpoint()
        own, theirs = _large_file(git.folder, each), _large_file(workspace_git_dir, each)
        if not own.exists() and theirs.is_file() and hash_file(theirs) == each:
            own.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(theirs, own)
    return [each for each in hashes if _large_file(git.folder, each).exists()]


def require_no_secrets(
    git: Git, objects: bytes, large_files: Iterable[str], secrets: Mapping[str, str], base: str
) -> None:
    """A review hides these values, so nobody has seen them. `secrets` has each with its label."""
    labels = {os.fsencode(value): label for value, label in secrets.items() if value}
    overlap = max(map(len, labels), default=0)
    found = {value for value in labels if value in objects}
    for each in large_files:
        for piece in _pieces(_large_file(git.folder, each), overlap):
            git.checkpoint()
            found.update(value for value in labels if value in piece)
    if leaked := sorted({labels[value] for value in found if not _is_in(git, base, value)}):
        raise ToolError(
            f"The commits hold the value of a secret: {some(leaked)}. Ask the agent to take it "
            "out of the files, and out of every commit."
        )


def _is_in(git: Git, commit: str, value: bytes) -> bool:
    try:
        git("grep", "--quiet", "--fixed-strings", "-f", "-", commit, input=_longest_line(value))
    except GitFailed:
        return False
    return True


def _longest_line(value: bytes) -> bytes:
    """Git would look for each line apart, and find an empty one anywhere."""
    return max(value.split(b"\n"), key=len)


def _large_file(git_dir: Path, sha: str) -> Path:
    return git_dir / "lfs/objects" / sha[:2] / sha[2:4] / sha


def _pieces(path: Path, overlap: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        piece = b""
        while more := file.read(_PIECE):
            piece = piece[len(piece) - overlap :] + more
            yield piece
