"""`write_file` and `edit_file`.

They only propose a change set, which the controller applies. The exception is a file in the run's
own /tmp or HOME. That is written directly, and is trusted no more than one that a rehearsal wrote.
"""

import os
import re
import stat
from contextlib import AbstractContextManager, nullcontext
from secrets import token_hex
from typing import Annotated

from pydantic import Field

from tools.base import Effect, Result
from tools.builtin import repeats
from tools.builtin.files.access import (
    LARGEST_TEXT,
    FilePath,
    assess_writing,
    locate,
    read_document,
    require_file,
)
from tools.builtin.files.replacing import Edit
from tools.builtin.files.seen import require_seen
from tools.changes.collect import write_change
from tools.changes.judging.judge import judge
from tools.context import Context
from tools.core.encoding import TextFile, decode
from tools.core.errors import Refused, ToolError
from tools.core.risk import Risk
from tools.core.text import count
from tools.core.tree import replace_file
from tools.registry import tool
from tools.workspace.paths import Place, Zone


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
    place = locate(context, path)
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
    context: Context,
    path: FilePath,
    old: Annotated[str, Field(min_length=1)],
    new: str,
    all: bool = False,
) -> Result:
    """Replace a piece of text in a file. Everything else in the file stays as it is.

    Args:
        path: Relative to the workspace.
        old: The exact text to replace, without line numbers. It must occur exactly once.
        new: The text to put in its place.
        all: Replace every occurrence of `old`, however many there are.
    """
    context.refuse_redacted(old + new)
    with _only_once(context, path):
        place = locate(context, path)
        context.redact_contents_of(place)
        document = read_document(place)
        if not document.round_trips:
            raise ToolError(
                f"{place.name} was read as {document.encoding}, and saving it would change bytes "
                "outside the edit. Convert it to UTF-8 first, for example with iconv."
            )
        edited, times = Edit(context, place.name, old, new, all).made_in(document.text)
        places = f" in {count(times, 'place')}" if all else ""
        done = f"Edited {place.name}{places}."
        return _propose(context, place, document, edited, done, exact=True)


def _only_once(context: Context, path: str) -> AbstractContextManager[None]:
    """If a private file is edited again after a crash, the first edit is taken back before."""
    is_private = context.workspace_paths.locate_for_tool(path).zone is Zone.PRIVATE
    if not is_private or context.proposing:
        return nullcontext()
    context.scratch.mkdir(parents=True, exist_ok=True)
    return repeats.attempt_at(context.idempotency_key or token_hex(), context)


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
    # A change set is proposed before the verdict, and a private file is written after it.
    if place.zone is Zone.PRIVATE:
        if context.proposing:
            raise ToolError(f"{place.name} is private to the run, so it has no preview.")
        _write_privately(place, data)
        return Result(done, remark="[Only this run sees that file, and it ends with the run.]")
    if not context.proposing:
        raise ToolError(f"Nothing was written: {place.name} is no longer private to the run.")
    changes = write_change(context, place, data, document.encode(document.text) if exact else None)
    if not changes:
        return Result(f"{place.name} already has this content.")
    return Result(done, changes=changes, findings=judge(changes, context))


def _write_privately(place: Place, data: bytes) -> None:
    mode = place.path.stat().st_mode if place.path.exists() else 0o644
    try:
        replace_file(place.path, data)
    except (FileExistsError, NotADirectoryError):
        raise ToolError(f"One of the folders of {place.name} is a file.") from None
    place.path.chmod(stat.S_IMODE(mode))
