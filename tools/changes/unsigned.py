"""Finding the commits and tags that a command made without the signature that the owner wants."""

import os
import re
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID

from tools.changes.model import ChangeSet, Kind
from tools.core.allowance import TooComplex
from tools.core.blobs import Blobs
from tools.core.isolation import isolated
from tools.core.text import some, storable
from tools.git.location import find_repository
from tools.git.names import as_record
from tools.git.settings import is_true, read_small_file
from tools.secrets import git_signing

_TIP = re.compile(r"refs/(heads|remotes|tags)/.+|(worktrees/[^/]+/)?HEAD")
_SIGNED_TAG = re.compile(r"^-----BEGIN (\w+ SIGNATURE|SIGNED MESSAGE)-----$", re.MULTILINE)
_FETCHING = r"clone:|fetch\b"
_MAKING = r"commit\b|cherry-pick:|revert:|[^:\n]*(?:: Merge made by|\(pick\):)"
_PACKS = "objects/pack/"
_PACKED_REF = re.compile(r"^(\w+) (refs/.+)$", re.MULTILINE)
_MADE_AT = re.compile(r"\n(?:committer|tagger) [^\n]*> (\d{1,18}) ")
_PACKED_TYPES = {1: "commit", 4: "tag"}
_LARGEST_OBJECT = 1024 * 1024
_SECONDS_FOR_PACKS = 5


def noted_in(changes: ChangeSet, root: Path, blobs: Blobs, started: float) -> ChangeSet:
    """The change set, naming each unsigned commit or tag in it: "commit 1a2b3c4", "tag v1.0"."""
    written = {
        change.path: blobs.path(change.after.content)
        for change in changes.changes
        if change.after and change.after.kind is Kind.FILE and not change.role.listed
    }
    existed = {change.path for change in changes.changes if change.before}
    return replace(changes, unsigned=_find(written, existed, root, started))


def in_workspace(
    changed: Iterable[str], existed: Collection[str], root: Path, started: float
) -> tuple[str, ...]:
    """Those of a command that ran on the workspace itself, whose change set only sums up .git."""
    return _find({name: root / name for name in changed if ".git/" in name}, existed, root, started)


def notes(changes: ChangeSet) -> list[str]:
    """What cards and reports say about them."""
    if not changes.unsigned:
        return []
    return [
        f"Not signed: {storable(some(changes.unsigned))}. Git is set up to sign here, and Helix "
        "can sign only through a connection that lends the key."
    ]


def _find(
    written: Mapping[str, Path], existed: Collection[str], root: Path, started: float
) -> tuple[str, ...]:
    """`written` maps each path that changed to a file with its new content."""
    repositories: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, source in written.items():
        found = as_record(name)
        # Git refreshes the time of an object that it has already.
        if found and not (found[1].startswith("objects/") and name in existed):
            repositories[found[0]][found[1]] = source
    unsigned: list[str] = []
    own = find_repository(root) if repositories else None
    for folder, files in repositories.items():
        is_own = own is not None and own.common_dir == root / folder
        settings = git_signing.settings_for(own.git_dir if own and is_own else root / folder)
        if not any(is_true(settings.get(key, "")) for key in git_signing.SWITCHES):
            continue
        prefix = f"{folder}/"
        earlier = {name.removeprefix(prefix) for name in existed if name.startswith(prefix)}
        records = _NewRecords(files, earlier, started)
        if any(name.startswith(_PACKS) for name in files):
            unsigned += _with_packs(records, settings)
        else:
            unsigned += records.unsigned(settings)
    return tuple(unsigned)


def _with_packs(records: "_NewRecords", settings: Mapping[str, str]) -> list[str]:
    """A pack can unpack to any size, so a child process reads it."""
    # In a rehearsal the files are stored under their hashes, and dulwich needs git's names.
    with tempfile.TemporaryDirectory() as git_folder:
        Path(git_folder, _PACKS).mkdir(parents=True)
        for name, source in records.files.items():
            if name.startswith(_PACKS) and os.path.isfile(source):
                Path(git_folder, name).symlink_to(source)
        try:
            return isolated(partial(_read_packs, records, settings, git_folder), _SECONDS_FOR_PACKS)
        except TooComplex:
            return records.unsigned(settings)


def _read_packs(records: "_NewRecords", settings: Mapping[str, str], git_folder: str) -> list[str]:
    with closing(DiskObjectStore(f"{git_folder}/objects")) as packs:
        return replace(records, packs=packs).unsigned(settings)


@dataclass(frozen=True)
class _NewRecords:
    """The objects, references and logs that a command wrote in one repository."""

    files: Mapping[str, Path]  # by their names in the git folder
    earlier: Collection[str]  # names that were in the git folder before the command
    started: float  # when the command began, in seconds since the epoch
    packs: DiskObjectStore | None = None

    def unsigned(self, settings: Mapping[str, str]) -> list[str]:
        found: list[str] = []
        if is_true(settings.get(git_signing.SIGNS_COMMITS, "")):
            found += (f"commit {sha[:7]}" for sha in self.unsigned_commits())
        every_tag = is_true(settings.get(git_signing.SIGNS_TAGS, ""))
        if every_tag or is_true(settings.get(git_signing.SIGNS_ANNOTATED_TAGS, "")):
            found += (f"tag {tag}" for tag in self.unsigned_tags(lightweight=every_tag))
        return found

    def unsigned_commits(self) -> list[str]:
        """Not stashes or notes, which git never signs, and not the commits that were fetched."""
        made = self._reachable(self._references().values())
        tips = re.findall(r"^\w+", self._fetch_head(), re.MULTILINE)
        # A commit that is made, pushed and then fetched back is still this command's.
        fetched = self._reachable([*tips, *self._logged(_FETCHING)]).keys() - self._logged(_MAKING)
        return [
            sha
            for sha, header in made.items()
            if header.startswith("commit ") and "\ngpgsig" not in header and sha not in fetched
        ]

    def unsigned_tags(self, *, lightweight: bool) -> Iterator[str]:
        fetched = self._fetch_head()
        for name, target in sorted(self._references().items()):
            tag = name.removeprefix("refs/tags/")
            if tag == name or not target or f"\ttag '{tag}' of " in fetched:
                continue
            content = self._object(target)
            if content.startswith("tag "):
                if not _SIGNED_TAG.search(content):
                    yield tag
            elif lightweight:
                yield tag

    def _fetch_head(self) -> str:
        """Each linked worktree has its own."""
        return "\n".join(self._text(name) for name in self.files if name.endswith("FETCH_HEAD"))

    def _references(self) -> dict[str, str]:
        """The target of each branch, tag or HEAD that the command may have moved."""
        packed = {name: sha for sha, name in _PACKED_REF.findall(self._text("packed-refs"))}
        if "HEAD" in self.files and "HEAD" not in self.earlier and self._logged("clone:"):
            # A clone packs the references that it fetched.
            packed = {name: sha for name, sha in packed.items() if name.startswith("refs/heads/")}
        moved = {n: sha for n, sha in packed.items() if _TIP.fullmatch(n) and self._object(sha)}
        return moved | {name: self._text(name) for name in self.files if _TIP.fullmatch(name)}

    def _logged(self, message: str) -> set[str]:
        """The commits that a reference moved to, by the reflog entries with such a message."""
        entry = re.compile(rf"^\w+ (\w+) [^\t\n]*\t(?:{message})", re.MULTILINE)
        logs = (self._text(name) for name in self.files if "/logs/" in f"/{name}")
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
        """Empty if the command did not write the object."""
        name = f"objects/{sha[:2]}/{sha[2:]}"
        if name in self.earlier:
            return ""
        if name not in self.files:
            return self._packed_object(sha)
        try:
            return os.fsdecode(zlib.decompressobj().decompress(self._bytes(name), _LARGEST_OBJECT))
        except zlib.error:
            return ""

    def _packed_object(self, sha: str) -> str:
        """`git gc` packs old objects together with new ones, so their dates tell them apart."""
        if self.packs is None:
            return ""
        try:
            kind, data = self.packs.get_raw(ObjectID(sha.encode()))
        except Exception:  # dulwich raises all sorts for a missing object or a damaged pack
            return ""
        content = os.fsdecode(data[:_LARGEST_OBJECT])
        made_at = _MADE_AT.search(content)
        if kind not in _PACKED_TYPES or not made_at or int(made_at[1]) < int(self.started):
            return ""
        return f"{_PACKED_TYPES[kind]} {len(data)}\0{content}"

    def _text(self, name: str) -> str:
        return os.fsdecode(self._bytes(name)).strip()

    def _bytes(self, name: str) -> bytes:
        return read_small_file(self.files[name]) if name in self.files else b""
