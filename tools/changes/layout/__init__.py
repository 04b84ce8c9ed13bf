"""Whether a change to a file is only one of layout, such as a formatter makes.

A wrong yes lets a change through with nobody looking, so every doubt is answered with no.
"""

import codecs
import time
from pathlib import PurePosixPath

from tools.changes.layout import python, tokens
from tools.changes.layout.reading import Checkpoint, Reader, Reading, Unreadable

SIZE_LIMIT = 1_000_000
SECONDS_PER_FILE = 20

_READERS: dict[str, Reader] = {
    ".py .pyi .pyw": python.read,
    ".c .h .cc .cpp .hpp": tokens.Language("cpp", unsure=r"\\[ \t]+\n"),
    ".java": tokens.Language("java"),
}
_BY_SUFFIX = {suffix: read for suffixes, read in _READERS.items() for suffix in suffixes.split()}


def only_layout_differs(name: str, before: bytes, after: bytes, checkpoint: Checkpoint) -> bool:
    """`name` is the file's path. Whatever `checkpoint` raises is passed on to the caller."""
    checkpoint()
    if before == after:
        return True
    if max(len(before), len(after)) > SIZE_LIMIT:
        return False
    deadline = time.thread_time() + SECONDS_PER_FILE

    def check() -> None:
        checkpoint()
        if time.thread_time() > deadline:
            raise Unreadable

    read = _BY_SUFFIX.get(PurePosixPath(name).suffix, _read_lines)
    try:
        return _read(read, before, check).matches(_read(read, after, check))
    except (Unreadable, RecursionError):
        return False


def _read(read: Reader, content: bytes, checkpoint: Checkpoint) -> Reading:
    source = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if b"\0" in source or b"\r" in source:
        raise Unreadable
    reading = read(source, checkpoint)
    if source.startswith(b"#!"):
        reading.code.append(source.partition(b"\n")[0])
    return reading


def _read_lines(source: bytes, checkpoint: Checkpoint) -> Reading:
    return Reading([source.removesuffix(b"\n")])
