"""A repository's refs, index and objects, before and after some of its files changed."""

import io
import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dulwich.index import read_index
from dulwich.object_store import DiskObjectStore
from dulwich.objects import ObjectID, ShaFile

_PACKS = "objects/pack/"
_PACKED_REF = re.compile(r"^([0-9a-f]{40,64}) (refs/.+)$", re.MULTILINE)
_TYPES = {b"commit": 1, b"tree": 2, b"blob": 3, b"tag": 4}
_LARGEST = 64 * 1024 * 1024


class Sides(NamedTuple):
    """The files that hold a path's content before and after. None where it had none."""

    before: Path | None
    after: Path | None


@dataclass(frozen=True)
class Records:
    """The git folder itself may have moved on since, so it only fills in what `changed` lacks."""

    folder: Path
    changed: Mapping[str, Sides]  # by their names in the git folder

    def texts(self, name: str) -> tuple[str, str]:
        """A file's text before and after."""
        before, after = self.changed.get(name) or (self.folder / name, self.folder / name)
        return _text(before), _text(after)

    def refs(self) -> dict[str, tuple[str, str]]:
        """Each ref that may have moved, with its targets."""
        names = {name for name in self.changed if name.startswith("refs/")}
        if "packed-refs" in self.changed:
            names = names.union(*self._packed)
        return {name: self.targets(name) for name in sorted(names)}

    def targets(self, ref: str) -> tuple[str, str]:
        """What a ref pointed to before and after. Empty while there was no such ref."""
        old, new = self.texts(ref)
        was_packed, is_packed = (packed.get(ref, "") for packed in self._packed)
        if not old and ref in self.changed and "packed-refs" not in self.changed:
            was_packed = self._packed_earlier(ref, was_packed, new)
        return old or was_packed, new or is_packed

    @cached_property
    def _packed(self) -> list[dict[str, str]]:
        texts = self.texts("packed-refs")
        return [{name: sha for sha, name in _PACKED_REF.findall(text)} for text in texts]

    def staged(self, name: str) -> dict[bytes, tuple[int, bytes] | None]:
        """The mode and object of each path that changed in an index. None if it left the index."""
        before, after = map(_entries, self.changed[name])
        return {
            path: after.get(path) for path in before | after if before.get(path) != after.get(path)
        }

    def _packed_earlier(self, name: str, packed_now: str, new: str) -> str:
        """The earlier target of a ref that had no file of its own."""
        if f"logs/{name}" in self.changed:
            earlier, whole = self.texts(f"logs/{name}")
            old = whole.removeprefix(earlier).strip().partition(" ")[0]
            return old if old.strip("0") else ""
        return "" if packed_now == new else packed_now


@dataclass(frozen=True)
class Objects:
    records: Records
    new_packs: DiskObjectStore
    stored: DiskObjectStore

    @classmethod
    @contextmanager
    def of(cls, records: Records) -> Iterator["Objects"]:
        # The files may be stored under their hashes, and dulwich needs git's names.
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, _PACKS).mkdir(parents=True)
            for name, sides in records.changed.items():
                if name.startswith(_PACKS) and sides.after and not sides.before:
                    Path(folder, name).symlink_to(sides.after)
            with (
                closing(DiskObjectStore(Path(folder, "objects"))) as new_packs,
                closing(DiskObjectStore(records.folder / "objects")) as stored,
            ):
                yield cls(records, new_packs, stored)

    def is_new(self, sha: str) -> bool:
        if sides := self._loose(sha):
            return sides.before is None
        try:
            return ObjectID(sha.encode()) in self.new_packs
        except Exception:  # dulwich raises all sorts for a damaged pack
            return False

    def get(self, sha: str) -> ShaFile | None:
        try:
            if (sides := self._loose(sha)) and sides.after:
                data = zlib.decompressobj().decompress(_bytes(sides.after), _LARGEST)
                header, _, content = data.partition(b"\0")
                return ShaFile.from_raw_string(_TYPES[header.partition(b" ")[0]], content)
            return (self.new_packs if self.is_new(sha) else self.stored)[ObjectID(sha.encode())]
        except Exception:  # dulwich raises all sorts for a missing or damaged object
            return None

    def _loose(self, sha: str) -> Sides | None:
        return self.records.changed.get(f"objects/{sha[:2]}/{sha[2:]}")


def _entries(index: Path | None) -> dict[bytes, tuple[int, bytes]]:
    try:
        return {e.name: (e.mode, e.sha) for e in read_index(io.BytesIO(_bytes(index)))}
    except Exception:  # dulwich raises all sorts for a missing or damaged index
        return {}


def _text(file: Path | None) -> str:
    return os.fsdecode(_bytes(file)).strip()


def _bytes(file: Path | None) -> bytes:
    if file is None or file.is_symlink() or not os.path.isfile(file):
        return b""
    with file.open("rb") as opened:
        return opened.read(_LARGEST)
