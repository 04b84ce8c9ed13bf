"""File contents and other large values, stored once under their SHA-256."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from tools.core.claims import Claims
from tools.core.syncing import batches, chunks_of, sync_folder, write_out

LARGE = 2_000_000  # a larger content is never read into memory to store it, and can be claimed


class _Draft(NamedTuple):
    path: str
    descriptor: int
    sha: str


@dataclass(frozen=True)
class Blobs:
    """The store. A blob survives a power cut only once `settle` has returned.

    A database row must not refer to a blob before then. A `claimant` is the id of a run that stores
    a content only for a change that it proposes. `tools.core.claims` says what that is for.
    """

    folder: Path
    _unsettled: set[str] = field(default_factory=set, compare=False)

    @property
    def claims(self) -> Claims:
        return Claims(self.folder.with_name("claims"))

    def path(self, sha: str) -> Path:
        return Path(self._place(sha))

    def chunks(self, sha: str) -> Iterator[bytes]:
        return chunks_of(self._place(sha))

    def read(self, sha: str) -> bytes:
        return b"".join(self.chunks(sha))

    def read_json(self, sha: str) -> Any:
        return json.loads(self.read(sha))

    def put(self, data: bytes, claimant: str = "") -> str:
        return self._put_batch([data], claimant)[0]

    def put_json(self, value: object) -> str:
        return self.put(json.dumps(value, separators=(",", ":")).encode())

    def put_file(self, path: Path, claimant: str = "") -> str:
        return self.put_files([path], claimant)[0]

    def put_files(self, paths: Iterable[Path], claimant: str = "") -> list[str]:
        """Store files, and return their hashes. This is much faster than storing each by itself."""
        contents = (map(_if_small, batch) for batch in batches(paths))
        return [sha for batch in contents for sha in self._put_batch(batch, claimant)]

    def settle(self) -> None:
        while self._unsettled:
            sync_folder(self._unsettled.pop())

    def renew(self, sha: str, claimant: str = "") -> bool:
        """Whether a blob exists. If so its time is updated, which tells retention to keep it."""
        place = self._place(sha)
        try:
            if os.stat(place).st_size > LARGE:
                with self.claims.locked():
                    self._claim(sha, claimant, is_new=False)
            os.utime(place)
        except FileNotFoundError:
            return False
        return True

    def release(self, run_id: str, *, keeping: Collection[str]) -> None:
        """End a run's claims, and remove each blob that nobody else has asked for.

        `keeping` has the hashes of the blobs that the run needs after all.
        """
        for sha in self.claims.of(run_id):
            with self.claims.locked():
                claimants = self.claims.on(sha)
                if claimants == {run_id} and sha not in keeping:
                    self.path(sha).unlink(missing_ok=True)
                self.claims.record(sha, () if sha in keeping else claimants - {run_id})

    def _place(self, sha: str) -> str:
        return f"{self.folder}/{sha[:2]}/{sha}"

    def _claim(self, sha: str, claimant: str, *, is_new: bool) -> None:
        others = set() if is_new else self.claims.on(sha)
        may_be_freed = claimant and (is_new or others)
        self.claims.record(sha, {*others, claimant} if may_be_freed else ())

    def _put_batch(self, contents: Iterable[bytes | Path], claimant: str) -> list[str]:
        """A blob gets its name only after its content is synced, because a name is trusted."""
        hashes = []
        drafts: dict[str, _Draft] = {}
        with ExitStack() as stack:
            for content in contents:
                if isinstance(content, bytes):
                    sha, chunks = hashlib.sha256(content).hexdigest(), iter([content])
                else:
                    sha, chunks = hash_file(content), chunks_of(content)
                if sha not in drafts and not self.renew(sha, claimant):
                    draft = self._write(chunks, stack)
                    sha = draft.sha  # a file may have changed since it was hashed
                    drafts[sha] = draft
                hashes.append(sha)
            for draft in drafts.values():
                os.fsync(draft.descriptor)
            for draft in drafts.values():
                self._publish(draft, claimant)
        return hashes

    def _write(self, chunks: Iterable[bytes], stack: ExitStack) -> _Draft:
        path, flags = f"{self.folder}/draft-{token_hex(8)}", os.O_WRONLY | os.O_CREAT | os.O_EXCL
        if not os.path.isdir(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(path, flags, 0o600)
        stack.callback(_discard, path, descriptor)
        digest = hashlib.sha256()

        def hashed() -> Iterator[bytes]:
            for chunk in chunks:
                digest.update(chunk)
                yield chunk

        write_out(descriptor, hashed())
        return _Draft(path, descriptor, digest.hexdigest())

    def _publish(self, draft: _Draft, claimant: str) -> None:
        place = self._place(draft.sha)
        parent = place.rpartition("/")[0]
        if parent not in self._unsettled and not os.path.isdir(parent):
            os.makedirs(parent, exist_ok=True)
            self._unsettled.add(str(self.folder))
        if os.fstat(draft.descriptor).st_size > LARGE:
            with self.claims.locked():
                self._claim(draft.sha, claimant, is_new=not os.path.exists(place))
                os.replace(draft.path, place)
        else:
            os.replace(draft.path, place)
        self._unsettled.add(parent)


def hash_file(path: str | Path) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(path):
        digest.update(chunk)
    return digest.hexdigest()


def _if_small(path: Path) -> bytes | Path:
    """The content of a small file, or the path of a large one."""
    return b"".join(chunks_of(path)) if os.stat(path).st_size <= LARGE else path


def _discard(path: str, descriptor: int) -> None:
    os.close(descriptor)
    with suppress(FileNotFoundError):
        os.unlink(path)
