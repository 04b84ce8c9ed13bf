"""File contents and other large values, stored once under their SHA-256."""

import hashlib
import io
import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

_CHUNK = 1024 * 1024


@dataclass(frozen=True)
class Blobs:
    """The store. A blob survives a power cut only once `settle` has returned.

    A database row must not refer to a blob before then.
    """

    folder: Path
    _unsettled: set[Path] = field(default_factory=set, compare=False)

    def path(self, sha: str) -> Path:
        return self.folder / sha[:2] / sha

    def read(self, sha: str) -> bytes:
        return self.path(sha).read_bytes()

    def read_json(self, sha: str) -> Any:
        return json.loads(self.read(sha))

    def put(self, data: bytes) -> str:
        sha = hashlib.sha256(data).hexdigest()
        return sha if self.renew(sha) else self._store(io.BytesIO(data))

    def put_json(self, value: object) -> str:
        return self.put(json.dumps(value, separators=(",", ":")).encode())

    def put_file(self, path: Path) -> str:
        if path.stat().st_size <= _CHUNK:
            return self.put(path.read_bytes())
        sha = hash_file(path)
        if self.renew(sha):
            return sha
        with path.open("rb") as source:
            return self._store(source)

    def settle(self) -> None:
        while self._unsettled:
            sync_folder(self._unsettled.pop())

    def renew(self, sha: str) -> bool:
        """Whether a blob exists. If so its time is updated, which tells retention to keep it."""
        try:
            os.utime(self.path(sha))
        except FileNotFoundError:
            return False
        return True

    def _store(self, source: BinaryIO) -> str:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        digest = hashlib.sha256()
        descriptor, draft = tempfile.mkstemp(dir=self.folder, prefix="draft-")
        try:
            with open(descriptor, "wb") as file:
                while chunk := source.read(_CHUNK):
                    digest.update(chunk)
                    file.write(chunk)
                file.flush()
                os.fsync(descriptor)
            target = self.path(digest.hexdigest())
            if not target.parent.exists():
                target.parent.mkdir(exist_ok=True)
                self._unsettled.add(self.folder)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
        self._unsettled.add(target.parent)
        return target.name


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
