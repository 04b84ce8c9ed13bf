"""The index of a repository of which a command sees only one subfolder.

The other files, the subfolder's siblings, are absent in the sandbox, and `git commit -a` would
record that as their deletion. So the command gets an index that marks them "skip-worktree".

Git edits the index, as only git keeps all of its extensions.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tools.core.blobs import hash_file
from tools.core.errors import ToolError
from tools.core.tree import remove
from tools.git.location import Repository
from tools.git.neutral import neutral_git

_SKIPPED, _ORDINARY = b"S", b"H"  # tags of `git ls-files -t`


class UnreadableIndex(ToolError):
    pass


class _Entry(NamedTuple):
    name: bytes
    content: bytes  # its mode, object and stage
    tag: bytes


def mark(index: Path, repository: Repository) -> None:
    names = (entry.name for entry in _siblings(index, repository) if entry.tag == _ORDINARY)
    _mark(index, repository, "--skip-worktree", names)


def marked_copy(index: Path, repository: Repository, scratch: Path) -> Path:
    """A copy of `index` with the siblings marked. It is kept in `scratch` for the next command."""
    kept = scratch / "marked-index" / f"{hash_file(index)}-{index.stat().st_mtime_ns}"
    if not kept.exists():
        remove(kept.parent)
        kept.parent.mkdir(parents=True)
        draft = Path(shutil.copy2(index, kept.with_name("draft")))
        mark(draft, repository)
        draft.rename(kept)
    return kept


def unmark(index: Path, original: Path, repository: Repository) -> list[str]:
    """Take our marks off an index that a command wrote, and give the siblings that it changed."""
    before, after = _siblings(original, repository), _siblings(index, repository)
    owners_marks = {entry.name for entry in before if entry.tag == _SKIPPED}
    ours = (e.name for e in after if e.tag == _SKIPPED and e.name not in owners_marks)
    _mark(index, repository, "--no-skip-worktree", ours)
    changed = {(e.name, e.content) for e in before} ^ {(e.name, e.content) for e in after}
    return sorted({os.fsdecode(name) for name, _ in changed})


def _siblings(index: Path, repository: Repository) -> list[_Entry]:
    if not index.exists():
        return []
    inside = os.fsencode(f"{repository.prefix}/")
    listed = _git(index, repository, ["ls-files", "--stage", "-t", "-z"])
    lines = (line.split(b"\t", 1) for line in listed.split(b"\0")[:-1])
    return [
        _Entry(name, content=facts[2:], tag=facts[:1])
        for facts, name in lines
        if not name.startswith(inside)
    ]


def _mark(index: Path, repository: Repository, option: str, names: Iterable[bytes]) -> None:
    if listed := b"".join(name + b"\0" for name in names):
        status = index.stat()
        _git(index, repository, ["update-index", option, "-z", "--stdin"], listed)
        index.chmod(status.st_mode)
        # Git compares the index's time with a file's, to know if an edit could have gone unseen.
        os.utime(index, ns=(status.st_atime_ns, status.st_mtime_ns))


def _git(index: Path, repository: Repository, arguments: list[str], given: bytes = b"") -> bytes:
    try:
        with neutral_git(index=index, objects=repository.common_dir / "objects") as git:
            return git(*arguments, input=given)
    except ToolError:
        raise UnreadableIndex(f"Git cannot read the index of {repository.top}.") from None
