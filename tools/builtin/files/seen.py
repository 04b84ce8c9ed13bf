"""Whether a model has seen all of a file as it is now, and so knows what it would replace."""

from collections.abc import Sequence
from pathlib import Path

from tools.builtin.files.access import DEFAULT_LIMIT, LARGEST_TEXT, lines_of, numbered
from tools.changes.model import Change, ChangeSet
from tools.context import Context, Seen
from tools.core.encoding import decode
from tools.core.errors import Refused
from tools.core.text import storable
from tools.workspace.paths import Place


def require_seen(context: Context, place: Place, replaced: Change) -> None:
    """Raise Refused if a model would replace a file that it has not seen in full.

    Calls that no model wrote are not checked.
    """
    before = replaced.before
    if context.seen is None or before is None or not before.size:
        return
    if context.created.get(storable(place.name)) == before.content:
        return
    readable = before.restorable and before.size <= LARGEST_TEXT
    lines = _lines(context, before.content) if readable else None
    if lines is None:
        raise Refused(
            f"{place.name} exists, and is not a text file that you could read. "
            "To replace it, delete it first."
        )
    unread = _unread(context, place, lines)
    if unread and not _is_own_version(context, place, before.content):
        raise Refused(_advice(place, unread, len(lines)))


def _is_own_version(context: Context, place: Place, content: str) -> bool:
    """Whether the model wrote this content whole, or edited a version that it had read."""
    for call in context.seen or ():  # the latest first
        if call.tool not in ("write_file", "edit_file") or not call.change_set:
            continue
        changes = ChangeSet.load(context.blobs, call.change_set).changes
        change = next((each for each in changes if each.path == place.name), None)
        if not (change and change.after and change.after.content == content):
            continue
        if call.tool == "write_file" or change.before is None:
            return True
        content = change.before.content
        lines = _lines(context, content)
        if lines is not None and not _unread(context, place, lines):
            return True
    return False


def _lines(context: Context, content: str) -> list[str] | None:
    """The lines of a stored file without their numbers, or None if it is binary."""
    document = decode(context.blobs.read(content))
    return lines_of(storable(context.redactor.redact(document.text))) if document else None


def _unread(context: Context, place: Place, lines: Sequence[str]) -> list[int]:
    """The numbers of the lines that no call has shown, as they are and where they are."""
    unread = set(range(len(lines)))
    for call in context.seen or ():
        shown = lines_of(call.output)
        if call.tool == "shell" and _holds(shown, lines):
            return []
        if call.tool == "read_file" and _path_of(context, call) == place.path:
            first = max(int(call.args.get("offset", 1)), 1) - 1
            asked = int(call.args.get("limit", DEFAULT_LIMIT))
            if shown == numbered(lines[first : first + asked], first + 1):
                unread -= set(range(first, first + len(shown)))
    return [index + 1 for index in sorted(unread)]


def _holds(output: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether a command's output contains all the lines in a row, as that of `cat` does."""
    return "\n{}\n".format("\n".join(lines)) in "\n{}\n".format("\n".join(output))


def _path_of(context: Context, call: Seen) -> Path:
    return context.workspace_paths.locate(str(call.args["path"])).path


def _advice(place: Place, unread: Sequence[int], total: int) -> str:
    part = "it" if len(unread) == total else f"it from line {unread[0]:,} on"
    raw = " and raw: true" if place.name.lower().endswith(".ipynb") else ""
    return (
        f"{place.name} was not replaced, because you have not seen all of it as it is now. "
        f"Read {part} with read_file{raw}, in smaller pieces if the result was cut, and write it "
        "in a later reply. To change only a part, use edit_file."
    )
