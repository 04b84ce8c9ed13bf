"""Merging two edits of one text, with git."""

import re
from dataclasses import dataclass

from tools.core.errors import ToolError
from tools.git.neutral import neutral_git

_LABELS = ("the draft", "the start", "the folder")
_MARKER = re.compile(rb"^(<{7} the draft|>{7} the folder)\r?$", re.MULTILINE)


@dataclass(frozen=True)
class MergedText:
    data: bytes
    is_clean: bool  # if not, the data has git's conflict markers


def merge_text(start: bytes, draft: bytes, folder: bytes) -> MergedText | None:
    """Return None for what git cannot merge, such as a binary file."""
    labels = [word for label in _LABELS for word in ("-L", label)]
    try:
        with neutral_git() as git:
            for name, data in (("draft", draft), ("start", start), ("folder", folder)):
                (git.folder / name).write_bytes(data)
            # Its exit code is the number of conflicts, up to 127.
            ended = git.run("merge-file", "--stdout", *labels, "draft", "start", "folder")
    except ToolError:
        return None
    return MergedText(ended.stdout, not ended.returncode) if 0 <= ended.returncode < 128 else None


def has_conflict_markers(data: bytes) -> bool:
    return bool(_MARKER.search(data))
