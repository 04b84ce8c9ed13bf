"""`write_file` and `edit_file`. They only propose a change set; the controller applies it."""

import os
import re
from typing import Annotated

from pydantic import Field
from rapidfuzz import fuzz, process

from tools.base import Effect, Result
from tools.builtin.files.access import (
    LARGEST_TEXT,
    FilePath,
    assess_writing,
    read_document,
    require_file,
)
from tools.builtin.files.seen import require_seen
from tools.changes.collect import write_change
from tools.changes.judging.judge import judge
from tools.context import Context
from tools.core.encoding import TextFile, decode
from tools.core.errors import Refused, ToolError
from tools.core.risk import Risk
from tools.core.text import count, some
from tools.registry import tool
from tools.workspace.paths import Place


@tool(risk=Risk.WRITE, effect=Effect.CHANGE_SET, predicate=assess_writing, quick_to_assess=True)
def write_file(context: Context, path: FilePath, content: str) -> Result:
    """Create a file, or replace all of one. Missing folders are made.

    Read all of an existing file before you replace it.

    Args:
        path: Relative to the workspace.
        content: The whole text of the file.
    """
    context.refuse_redacted(content)
    if path.endswith("/"):
        raise Refused(f"{path} names a folder. Give the path of a file.")
    place = context.workspace_paths.locate(path)
    existing = None
    if os.path.lexists(place.path) and require_file(place) <= LARGEST_TEXT:
        existing = decode(place.path.read_bytes())
    document = existing or TextFile("")
    if existing and existing.newline == "\r\n":
        content = re.sub(r"\r?\n", "\r\n", content)
    if document.mark:
        content = content.removeprefix("\ufeff")
    result = _propose(context, place, document, content, f"Wrote {place.name}.", exact=False)
    if result.changes:
        context.redact_contents_of(place)
        require_seen(context, place, result.changes.changes[-1])
    return result


@tool(risk=Risk.WRITE, effect=Effect.CHANGE_SET, predicate=assess_writing, quick_to_assess=True)
def edit_file(
    context: Context, path: FilePath, old: Annotated[str, Field(min_length=1)], new: str
) -> Result:
    """Replace one piece of text in a file. Everything else in the file stays as it is.

    Args:
        path: Relative to the workspace.
        old: The exact text to replace. It must occur exactly once.
        new: The text to put in its place.
    """
    context.refuse_redacted(old + new)
    place = context.workspace_paths.locate(path)
    context.redact_contents_of(place)
    document = read_document(place)
    if not document.round_trips:
        raise ToolError(
            f"{place.name} was read as {document.encoding}, and saving it would change bytes "
            "outside the edit. Convert it to UTF-8 first, for example with iconv."
        )
    text = document.text
    start, end = _locate(context, place, text, old)
    # In a file of mixed line endings, the edited line keeps its own.
    ending = re.compile(r"\r?\n").search(text, start)
    new = re.sub(r"\r?\n", ending.group() if ending else document.newline, new)
    edited = text[:start] + new + text[end:]
    return _propose(context, place, document, edited, f"Edited {place.name}.", exact=True)


def _propose(
    context: Context, place: Place, document: TextFile, text: str, done: str, *, exact: bool
) -> Result:
    """Propose writing `text` in the encoding of `document`.

    `exact` says that the text was made from `document`, so the file must still be unchanged when
    the change is applied.
    """
    try:
        data = document.encode(text)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{place.name} is stored as {document.encoding}, which cannot hold "
            f"{text[error.start]!r}. Leave it out, or convert the file first."
        ) from None
    changes = write_change(context, place, data, document.encode(document.text) if exact else None)
    if not changes:
        return Result(f"{place.name} already has this content.")
    return Result(done, changes=changes, findings=judge(changes, context))


def _locate(context: Context, place: Place, text: str, old: str) -> tuple[int, int]:
    """The one span of `text` that `old` matches, whichever line endings either has."""
    plain, wanted = text.replace("\r\n", "\n"), old.replace("\r\n", "\n")
    found: list[int] = []
    while len(found) < 20 and (start := plain.find(wanted, found[-1] + 1 if found else 0)) >= 0:
        found.append(start)
    if len(found) == 1:
        return _offset_in(text, plain, found[0]), _offset_in(text, plain, found[0] + len(wanted))
    if not found:
        nearest = _nearest(context.redactor.redact(text), wanted.split("\n"))
        raise ToolError(f"`old` does not occur in {place.name}. {nearest}")
    numbers = [str(plain.count("\n", 0, start) + 1) for start in found]
    raise ToolError(
        f"`old` occurs {count(len(found), 'time')} in {place.name}, at lines {some(numbers)}. "
        "Include more of the text around it, so that it matches once."
    )


def _offset_in(text: str, plain: str, offset: int) -> int:
    """The place in `text` of an offset in `plain`, which is the same text with LF for CRLF."""
    column = offset - (plain.rfind("\n", 0, offset) + 1)
    from_that_line = text.split("\n", plain.count("\n", 0, offset))[-1]
    return len(text) - len(from_that_line) + column


def _nearest(text: str, wanted: list[str]) -> str:
    lines = text.replace("\r\n", "\n").split("\n")
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    stripped = [line.strip()[:300] for line in lines[:20_000]]
    close = process.extractOne(
        wanted[anchor].strip()[:300], stripped, scorer=fuzz.ratio, score_cutoff=40
    )
    if not close:
        return "Nothing in it is similar. Read the file again."
    first = max(stripped.index(close[0]) - anchor, 0)
    passage = "\n".join(line[:500] for line in lines[first : first + min(len(wanted), 40)])
    return f"The nearest text is at line {first + 1}:\n{passage}"
