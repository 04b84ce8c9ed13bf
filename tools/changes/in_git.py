"""Whether git holds a copy of a file's content, so that removing the file loses nothing."""

import hashlib
import zlib
from contextlib import closing, suppress
from pathlib import Path

from dulwich.objects import ObjectID
from dulwich.repo import Repo

from tools.blobs import Blobs
from tools.changes.model import ChangeSet, Entry, Kind

_LARGEST_COMPARED = 200_000_000


class GitCopies:
    """The objects of the workspace's repositories, with those that a change set adds."""

    def __init__(self, changes: ChangeSet, root: Path, blobs: Blobs) -> None:
        self.root, self.blobs = root, blobs
        self.added = {c.path: c.after for c in changes.changes if c.after and ".git/" in c.path}

    def has(self, name: str, entry: Entry) -> bool:
        if not entry.restorable:
            return False
        inside = (folder for folder in Path(name).parents if (self.root / folder / ".git").exists())
        if (folder := next(inside, None)) is None:
            return False
        if entry.kind is Kind.LINK:
            return self._has_blob(folder, entry.content.encode(errors="surrogateescape"))
        if self._has_large_file(folder, entry.content):
            return True
        if entry.size > _LARGEST_COMPARED:
            return False
        data = self.blobs.read(entry.content)
        # Git may store a text file with other line endings.
        return any(self._has_blob(folder, form) for form in {data, data.replace(b"\r\n", b"\n")})

    def _has_large_file(self, folder: Path, sha: str) -> bool:
        """Git LFS names a file by the same hash as Helix does."""
        name = folder / ".git/lfs/objects" / sha[:2] / sha[2:4] / sha
        added = self.added.get(str(name))
        return added.content == sha if added else (self.root / name).is_file()

    def _has_blob(self, folder: Path, data: bytes) -> bool:
        stored = b"blob %d\0%b" % (len(data), data)
        sha = hashlib.sha1(stored, usedforsecurity=False).hexdigest()
        added = self.added.get(str(folder / ".git/objects" / sha[:2] / sha[2:]))
        # dulwich raises all sorts for a damaged repository.
        with suppress(Exception):
            if added:
                packed = self.blobs.read(added.content)
                return zlib.decompressobj().decompress(packed, len(stored) + 1) == stored
            with closing(Repo(self.root / folder)) as repository:
                return ObjectID(sha.encode()) in repository.object_store
        return False
