"""The copy of the workspace on which a run rehearses where an overlay cannot serve.

A note says what the copy held after the last rehearsal. With it, the next one looks at each file
only twice: in the workspace before the command, and in the copy afterwards. Without a note, the
copy is compared with the workspace in full.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from secrets import token_bytes

from tools.changes.capture.mirror import Copied, Mirror
from tools.changes.capture.notes import read_note, write_note
from tools.changes.capture.scans import Tree
from tools.changes.collect import Touch
from tools.context import Context

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class StandIn:
    mirror: Mirror
    workspace: Tree  # as it was when the copy was brought up to date
    copied: Copied
    claim: bytes  # what the note holds while this rehearsal uses the copy

    @classmethod
    def prepare(cls, context: Context, layers: Sequence[Path]) -> "StandIn":
        mirror = Mirror(context.root, context.scratch / "copy")
        known, claim = _read_note(mirror), token_bytes(16)
        write_note(_note(mirror), claim)
        workspace = Tree.scan(context.root, known.originals)
        copied = mirror.refresh(workspace, context.checkpoint, layers, known)
        return cls(mirror, workspace, copied, claim)

    def touches(self) -> list[Touch]:
        """What the command did. Afterwards, nothing but these paths may be changed in the copy."""
        before = self.copied.copy
        after = Tree.scan(self.mirror.folder, before)
        changed = before.folders_unlike(after)
        # A worker that lost its lease must not describe a copy that another has used since.
        if read_note(_note(self.mirror)) == self.claim:
            originals = self.copied.originals
            _write_note(self.mirror, originals.only(originals.folders.keys() - changed), after)
        return list(self.mirror.rehearsed(before.stamps(changed), after.stamps(changed)))


def _note(mirror: Mirror) -> Path:
    return mirror.folder.with_suffix(".note")


def _heading(mirror: Mirror) -> bytes:
    """The copy is never synced to the disk, so a note does not hold after a restart of the host."""
    return _BOOT_ID.read_bytes() + bytes(mirror.source)


def _write_note(mirror: Mirror, originals: Tree, copy: Tree) -> None:
    write_note(_note(mirror), (_heading(mirror), vars(originals), vars(copy)))


def _read_note(mirror: Mirror) -> Copied:
    try:
        note = read_note(_note(mirror)) if mirror.folder.exists() else None
    except (FileNotFoundError, ValueError):
        return Copied()
    match note:
        case (heading, originals, copy) if heading == _heading(mirror):
            return Copied(Tree(**originals), Tree(**copy))
    return Copied()  # such as the claim of a rehearsal that was cut off
