"""Knowing which large blobs only proposals have asked for, so that they can be freed early.

A blob that a run stores for a change that is merely proposed gets a file here, which lists that
run. Other runs that propose the same content add themselves. Whoever stores the content for any
other purpose removes the file, and the blob then stays until retention finds it unused.

So a claim is made before any row names the blob, and freeing a blob needs no search of the rows.
"""

import fcntl
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.core.syncing import sync_folder

_DRAFT = "draft"


@dataclass(frozen=True)
class Claims:
    folder: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this while a large blob is found, added or removed, and its claims are changed."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def on(self, sha: str) -> set[str]:
        """The runs that claim a blob. It is empty for a blob that has to stay."""
        try:
            return set((self.folder / sha).read_text().split())
        except FileNotFoundError:
            return set()

    def of(self, run_id: str) -> list[str]:
        """The hashes of the blobs that a run claims."""
        return [sha for sha in self._claimed() if run_id in self.on(sha)]

    def claimants(self) -> set[str]:
        return {run_id for sha in self._claimed() for run_id in self.on(sha)}

    def record(self, sha: str, run_ids: Collection[str]) -> None:
        if self.on(sha) == set(run_ids):
            return
        if run_ids:
            with (draft := self.folder / _DRAFT).open("w") as file:
                file.write(" ".join(run_ids))
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self.folder / sha)
        else:
            (self.folder / sha).unlink()
        sync_folder(self.folder)

    def _claimed(self) -> list[str]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return [name for name in names if name != _DRAFT]
