"""Whether git holds a copy of a file's content, so that removing the file loses nothing."""

import hashlib
import os
import zlib
from contextlib import closing, suppress
from pathlib import Path

from dulwich.object_store import tree_lookup_path
from dulwich.objects import Commit, ObjectID
from dulwich.repo import Repo

from tools.changes.losses import uses_stash
from tools.changes.model import ChangeSet, Entry, Kind
from tools.core.blobs import Blobs

_LARGEST_COMPARED = 200_000_000


class GitCopies:
    """Looks up git's copies of the files of one change set, before it is applied."""

    def __init__(self, changes: ChangeSet, root: Path, blobs: Blobs) -> None:
        self.root = root
        self.blobs = blobs
        self.stashes = uses_stash(changes)
        self.added = {c.path: c.after for c in changes.changes if c.after and ".git/" in c.path}

    def keeps(self, name: str, entry: Entry) -> bool:
        """Whether the current commit has this content, or the change set stashes it."""
        if self.is_committed(name, entry):
            return True
        folder = self._repository_of(name)
        if folder is None or not self.stashes:
            return False
        return any(self._has_object(folder, form) for form in self._stored_forms(folder, entry))

    def is_committed(self, name: str, entry: Entry) -> bool:
        """Whether the current commit has this content at this path.

        It is not enough that git's store has the object, which may be unreachable.
        """
        if (folder := self._repository_of(name)) is None:
            return False
        # dulwich raises all sorts for a damaged repository, and KeyError for an unknown path.
        with suppress(Exception), closing(Repo(self.root / folder)) as repository:
            head = repository[repository.head()]
            assert isinstance(head, Commit)
            path = os.fsencode(Path(name).relative_to(folder))
            _, sha = tree_lookup_path(repository.__getitem__, head.tree, path)
            return any(_id_of(form) == sha for form in self._stored_forms(folder, entry))
        return False

    def _repository_of(self, name: str) -> Path | None:
        folders = (
            folder for folder in Path(name).parents if (self.root / folder / ".git").exists()
        )
        return next(folders, None)

    def _stored_forms(self, folder: Path, entry: Entry) -> set[bytes]:
        """The contents under which git may have stored a file.

        Git may change the line endings of a text file, and Git LFS stores a pointer.
        """
        if entry.kind is Kind.LINK:
            return {os.fsencode(entry.content)}
        forms = set()
        if entry.restorable and self._has_large_file(folder, entry.content):
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{entry.content}\n"
            forms.add(f"{pointer}size {entry.size}\n".encode())
        if entry.restorable and entry.size <= _LARGEST_COMPARED:
            data = self.blobs.read(entry.content)
            forms |= {data, data.replace(b"\r\n", b"\n")}
        return forms

    def _has_large_file(self, folder: Path, sha: str) -> bool:
        """Git LFS names a file by the same hash as Helix does."""
        name = folder / ".git/lfs/objects" / sha[:2] / sha[2:4] / sha
        added = self.added.get(str(name))
        return added.content == sha if added else (self.root / name).is_file()

    def _has_object(self, folder: Path, data: bytes) -> bool:
        sha = _id_of(data).decode()
        stored = _with_header(data)
        added = self.added.get(str(folder / ".git/objects" / sha[:2] / sha[2:]))
        with suppress(Exception):
            if added:
                packed = self.blobs.read(added.content)
                return zlib.decompressobj().decompress(packed, len(stored) + 1) == stored
            with closing(Repo(self.root / folder)) as repository:
                return _id_of(data) in repository.object_store
        return False


def _with_header(data: bytes) -> bytes:
    return b"blob %d\0%b" % (len(data), data)


def _id_of(data: bytes) -> ObjectID:
    return ObjectID(hashlib.sha1(_with_header(data), usedforsecurity=False).hexdigest().encode())
