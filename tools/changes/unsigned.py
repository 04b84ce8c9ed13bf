"""Finding the commits and tags that a command made without the signature that the owner wants."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tools.changes.model import ChangeSet, Kind
from tools.core.blobs import Blobs
from tools.core.text import some, storable
from tools.git.settings import is_true, read_small_file
from tools.secrets import git_signing

_RECORD = re.compile(
    r"((?:.*/)?\.git(?:/modules/.+?)?)/"
    r"(objects/\w\w/\w+|(?:logs/)?refs/.+|(?:worktrees/[^/]+/)?(?:FETCH_)?HEAD)"
)
_TIP = re.compile(r"refs/(heads|remotes|tags)/.+|(worktrees/[^/]+/)?HEAD")
_SIGNED_TAG = re.compile(r"^-----BEGIN (\w+ SIGNATURE|SIGNED MESSAGE)-----$", re.MULTILINE)
_FETCHING = r"clone:|fetch\b"
_MAKING = r"commit\b|cherry-pick:|revert:|[^:\n]*(?:: Merge made by|\(pick\):)"
_LARGEST_OBJECT = 1024 * 1024


def noted_in(changes: ChangeSet, root: Path, blobs: Blobs) -> ChangeSet:
    """The change set, naming each unsigned commit or tag in it: "commit 1a2b3c4", "tag v1.0"."""
    written = {
        change.path: blobs.path(change.after.content)
        for change in changes.changes
        if change.after and change.after.kind is Kind.FILE and not change.role.listed
    }
    existed = {change.path for change in changes.changes if change.before}
    return replace(changes, unsigned=_find(written, existed, root))


def in_workspace(changed: Iterable[str], existed: Collection[str], root: Path) -> tuple[str, ...]:
    """Those of a command that ran on the workspace itself, whose change set only sums up .git."""
    return _find({name: root / name for name in changed if ".git/" in name}, existed, root)


def notes(changes: ChangeSet) -> list[str]:
    """What cards and reports say about them."""
    if not changes.unsigned:
        return []
    return [
        f"Not signed: {storable(some(changes.unsigned))}. Git is set up to sign here, and Helix "
        "can sign only through a connection that lends the key."
    ]


def _find(written: Mapping[str, Path], existed: Collection[str], root: Path) -> tuple[str, ...]:
    """`written` maps each path that changed to a file with its new content."""
    repositories: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, source in written.items():
        found = _RECORD.fullmatch(name)
        # Git refreshes the time of an object that it has already.
        if found and not (found[2].startswith("objects/") and name in existed):
            repositories[found[1]][found[2]] = source
    unsigned: list[str] = []
    for folder, files in repositories.items():
        settings, records = git_signing.settings_for(root / folder), _NewRecords(files)
        if is_true(settings.get(git_signing.SIGNS_COMMITS, "")):
            unsigned += (f"commit {sha[:7]}" for sha in records.unsigned_commits())
        every_tag = is_true(settings.get(git_signing.SIGNS_TAGS, ""))
        if every_tag or is_true(settings.get(git_signing.SIGNS_ANNOTATED_TAGS, "")):
            unsigned += (f"tag {tag}" for tag in records.unsigned_tags(lightweight=every_tag))
    return tuple(unsigned)


@dataclass(frozen=True)
class _NewRecords:
    """The objects, references and logs that a command wrote in one repository."""

    files: Mapping[str, Path]  # by their names in the git folder

    def unsigned_commits(self) -> list[str]:
        """Not stashes or notes, which git never signs, and not the commits that were fetched."""
        made = self._reachable(self._text(name) for name in self.files if _TIP.fullmatch(name))
        tips = re.findall(r"^\w+", self._text("FETCH_HEAD"), re.MULTILINE)
        # A commit that is made, pushed and then fetched back is still this command's.
        fetched = self._reachable([*tips, *self._logged(_FETCHING)]).keys() - self._logged(_MAKING)
        return [
            sha
            for sha, header in made.items()
            if header.startswith("commit ") and "\ngpgsig" not in header and sha not in fetched
        ]

    def unsigned_tags(self, *, lightweight: bool) -> Iterator[str]:
        fetched = self._text("FETCH_HEAD")
        for name in sorted(name for name in self.files if name.startswith("refs/tags/")):
            tag, target = name.removeprefix("refs/tags/"), self._text(name)
            if not target or f"\ttag '{tag}' of " in fetched:
                continue
            content = self._object(target)
            if content.startswith("tag "):
                if not _SIGNED_TAG.search(content):
                    yield tag
            elif lightweight:
                yield tag

    def _logged(self, message: str) -> set[str]:
        """The commits that a reference moved to, by the reflog entries with such a message."""
        entry = re.compile(rf"^\w+ (\w+) [^\t\n]*\t(?:{message})", re.MULTILINE)
        logs = (self._text(name) for name in self.files if name.startswith("logs/"))
        return {sha for log in logs for sha in entry.findall(log)}

    def _reachable(self, tips: Iterable[str]) -> dict[str, str]:
        """The header of each new commit or tag that the tips lead to."""
        headers: dict[str, str] = {}
        pending = list(tips)
        while pending:
            sha = pending.pop()
            if sha not in headers and (content := self._object(sha)):
                headers[sha] = content.partition("\n\n")[0]
                pending += re.findall(r"[\n\0](?:parent|object) (\w+)", headers[sha])
        return headers

    def _object(self, sha: str) -> str:
        """Empty if the command did not write it."""
        packed = self._bytes(f"objects/{sha[:2]}/{sha[2:]}")
        try:
            return os.fsdecode(zlib.decompressobj().decompress(packed, _LARGEST_OBJECT))
        except zlib.error:
            return ""

    def _text(self, name: str) -> str:
        return os.fsdecode(self._bytes(name)).strip()

    def _bytes(self, name: str) -> bytes:
        return read_small_file(self.files[name]) if name in self.files else b""
