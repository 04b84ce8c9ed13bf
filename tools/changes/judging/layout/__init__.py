"""Whether a change to a file is only one of layout, such as a formatter makes.

Each side is reduced to a `Reading` by the reader for its kind of file, and the two are compared. A
wrong yes lets a change through with nobody looking, so every doubt is answered with no.

`readers` chooses the reader, and `reading` compares the results. `syntax` is the base of the
tree-sitter readers in `javascript`, `languages` and `newer_python`. `python`, `css`, `data` and
`documents` use other parsers, and `tokens` serves languages that have none.
"""

from functools import partial

from tools.core.allowance import Checkpoint, TooComplex
from tools.core.isolation import isolated

SIZE_LIMIT = 1_000_000
SECONDS_PER_FILE = 10.0


def only_layout_differs(name: str, before: bytes, after: bytes, checkpoint: Checkpoint) -> bool:
    """`name` is the file's path. Whatever `checkpoint` raises is passed on to the caller."""
    checkpoint()
    if before == after:
        return True
    if max(len(before), len(after)) > SIZE_LIMIT:
        return False
    try:
        # Some files cost a parser minutes and gigabytes, and parsers cannot be interrupted.
        return isolated(partial(_compare, name, before, after), SECONDS_PER_FILE, checkpoint)
    except TooComplex:
        checkpoint()  # in case the exception was the caller's own
        return False


def _compare(name: str, before: bytes, after: bytes) -> bool:
    """The parsers are imported here, so that only the isolated process loads them."""
    from tools.changes.judging.layout.readers import read_alike

    try:
        return read_alike(name, before, after)
    except Exception:  # Whatever a parser fails with on an odd file, a person can look at it.
        return False
