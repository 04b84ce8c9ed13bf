"""Whether git holds a copy of a file's content, so that removing the file loses nothing."""

import hashlib
import os
import zlib
from contextlib import closing, suppress
from pathlib import Path

from dulwich.object_store import DiskObjectStore, tree_lookup_path
from dulwich.objects import Commit, ObjectID

from tools.changes.losses import uses_stash
from tools.changes.model import ChangeSet, Entry, Kind, PathRole
from tools.core.blobs import Blobs
from tools.git import repository

_LARGEST_COMPARED = 200_000_000


class GitCopies:
    """Looks up git's copies of the files of one change set, before it is applied."""

    def __init__(self, changes: ChangeSet, root: Path, blobs: Blobs) -> None:
        self.root = root
        self.blobs = blobs
        self.stashes = uses_stash(changes)
        in_git = (c for c in changes.changes if c.role is PathRole.GIT)
        self.added = {root / change.path: change.after for change in in_git if change.after}

    def keeps(self, name: str, entry: Entry) -> bool:
        """Whether the current commit has this content, or the change set stashes it."""
        if self.is_committed(name, entry):
            return True
        found = repository.holding(self.root, name)
        if found is None or not self.stashes:
            return False
        folder = found[0].common_dir
        return any(self._has_object(folder, form) for form in self._stored_forms(folder, entry))

    def is_committed(self, name: str, entry: Entry) -> bool:
        """Whether the current commit has this content at this path.

        It is not enough that git's store has the object, which may be unreachable.
        """
        if (found := repository.holding(self.root, name)) is None:
            return False
        holder, path = found
        folder = holder.common_dir
        # dulwich raises all sorts for a damaged repository, and KeyError for an unknown path.
        with suppress(Exception), closing(DiskObjectStore(folder / "objects")) as objects:
            head = objects[ObjectID(repository.commit_of(holder).encode())]
            assert isinstance(head, Commit)
            _, sha = tree_lookup_path(objects.__getitem__, head.tree, os.fsencode(path))
            return any(_id_of(form) == sha for form in self._stored_forms(folder, entry))
        return False

    def _stored_forms(self, git_folder: Path, entry: Entry) -> set[bytes]:
        """The contents under which git may have stored a file.

        Git may change the line endings of a text file, and Git LFS stores a pointer.
        """
        if entry.kind is Kind.LINK:
            return {os.fsencode(entry.content)}
        forms = set()
        if entry.restorable and self._has_large_file(git_folder, entry.content):
            pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{entry.content}\n"
            forms.add(f"{pointer}size {entry.size}\n".encode())
        if entry.restorable and entry.size <= _LARGEST_COMPARED:
            data = self.blobs.read(entry.content)
            forms |= {data, data.replace(b"\r\n", b"\n")}
        return forms

    def _has_large_file(self, git_folder: Path, sha: str) -> bool:
        """Git LFS names a file by the same hash as Helix does."""
        path = git_folder / "lfs/objects" / sha[:2] / sha[2:4] / sha
        added = self.added.get(path)
        return added.content == sha if added else path.is_file()

    def _has_object(self, git_folder: Path, data: bytes) -> bool:
        sha = _id_of(data).decode()
        stored = _with_header(data)
        added = self.added.get(git_folder / "objects" / sha[:2] / sha[2:])
        with suppress(Exception):
            if added:
                packed = self.blobs.read(added.content)
                return zlib.decompressobj().decompress(packed, len(stored) + 1) == stored
            with closing(DiskObjectStore(git_folder / "objects")) as objects:
                return _id_of(data) in objects
        return False


def _with_header(data: bytes) -> bytes:
    return b"blob %d\0%b" % (len(data), data)


def _id_of(data: bytes) -> ObjectID:
    return ObjectID(hashlib.sha1(_with_header(data), usedforsecurity=False).hexdigest().encode())
