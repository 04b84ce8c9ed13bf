"""Making the preview of a change set, within limits on time and size."""

from collections import Counter
from collections.abc import Iterable, Mapping

from tools.changes import git_summary, unsigned
from tools.changes.databases import database_of
from tools.changes.diff import CONTEXT, unified
from tools.changes.losses import lost_files
from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, is_folder
from tools.changes.preview import NOT_TEXT, SKIPPED, FileChange, Preview
from tools.context import Context
from tools.core.allowance import Checkpoint, TooComplex, time_limit
from tools.core.blobs import LARGE, Blobs
from tools.core.encoding import decode
from tools.core.text import count, size, storable
from tools.secrets.redaction import secret_values

_LARGEST_DIFFED = LARGE  # so no diff needs a content that is freed early
_ALL_DIFFS = 10_000_000
_SECONDS_FOR_ALL_DIFFS = 3.0
_SECONDS_FOR_A_PAGE = 0.2

# The lines added and removed, by the hashes of the old and the new content.
LineCounts = Mapping[tuple[str, str], tuple[int, int]]


def preview_of(changes: ChangeSet, context: Context, counts: LineCounts | None = None) -> Preview:
    """Make the preview, and have the context redact the values of secret files in the changes.

    A file whose lines are in `counts` gets no diff.
    For changes that are only proposed, this raises Interrupted on a cancel or a timeout.
    """
    context.also_redact(secrets_in(changes, context))
    files = _files(changes, context, counts or {}, _SECONDS_FOR_ALL_DIFFS)
    return Preview(files=files, notes=_notes(changes, context))


def quick_preview_of(changes: ChangeSet, context: Context, counts: LineCounts) -> Preview:
    """The same for a page, which cannot wait, and makes the few diffs that it shows by itself.

    The context must redact the values that `secrets_in` finds in the change set.
    """
    files = _files(changes, context, counts, _SECONDS_FOR_A_PAGE)
    return Preview(files=files, notes=_notes(changes, context))


def line_counts(shown: Iterable[tuple[ChangeSet, Preview]]) -> LineCounts:
    """What these previews of change sets have counted, and the same for taking them back."""
    counts = {}
    for changes, preview in shown:
        files = {file.path: file for file in preview.files if file.diff}
        for change in changes.changes:
            if file := files.get(change.path):
                old, new = _contents(change)
                counts[old, new] = (file.added, file.removed)
                counts[new, old] = (file.removed, file.added)
    return counts


def _contents(change: Change) -> tuple[str, str]:
    """The hashes of both sides. Anything but a file has no lines, and so stands as "no file"."""
    before, after = change.before, change.after
    return (
        before.content if before and before.kind is Kind.FILE else "no file",
        after.content if after and after.kind is Kind.FILE else "no file",
    )


def describe_alone(
    file: FileChange, change: Change, context: Context, checkpoint: Checkpoint, *, whole: bool
) -> FileChange:
    """Compare one file of a preview again. With `whole`, the diff has every line of the file.

    The context must redact the values that `secrets_in` finds in the change set.
    """
    around = _LARGEST_DIFFED if whole else CONTEXT
    return _describe(change, context, file.lost, checkpoint, with_diff=True, around=around)


def _stop_if_proposing(context: Context) -> None:
    """Changes that were already made must be recorded, whatever has become of their call."""
    if context.proposing:
        context.checkpoint()


def secrets_in(changes: ChangeSet, context: Context) -> dict[str, str]:
    """The values in the secret files of a change set, on either side."""
    values: dict[str, str] = {}
    for change in changes.changes:
        if change.role.listed and context.workspace_paths.is_secret(change.path):
            _stop_if_proposing(context)
            for entry in (change.before, change.after):
                if data := _content(entry, context.blobs):
                    values |= secret_values(change.path, data)
    return values


def _files(
    changes: ChangeSet, context: Context, counts: LineCounts, seconds: float
) -> tuple[FileChange, ...]:
    listed = _listed(changes)
    renames = changes.renames()
    origins = {new: old for old, new in renames.items() if listed[new].before is None}
    moved = set(origins.values())
    lost = set(lost_files(changes, context.created))
    files = []
    room = _ALL_DIFFS
    checkpoint = time_limit(seconds, lambda: _stop_if_proposing(context))
    # The project's own files get the room for diffs before its build output does.
    for name, change in sorted(listed.items(), key=lambda item: item[1].role is PathRole.BUILD):
        if name in origins:
            old = listed.get(origins[name], change)
            note = _mode_note(old.before, change.after)
            entry = FileChange(
                path=storable(name), change="renamed", old_path=storable(origins[name]), note=note
            )
        elif name in moved:
            continue
        elif counts and (lines := counts.get(_contents(change))):
            entry = _file_change(change, name in lost, lines, deferred=True)
        else:
            entry = _describe(change, context, name in lost, checkpoint, with_diff=room > 0)
        room -= len(entry.diff)
        files.append(entry)
    return tuple(files)


def _listed(changes: ChangeSet) -> dict[str, Change]:
    listed = {change.path: change for change in changes.changes if change.role.listed}
    # A new or deleted folder is not listed when something in it changes too.
    holders = {change.path.rpartition("/")[0] for change in changes.changes}
    return {
        name: change
        for name, change in listed.items()
        if not (name in holders and (change.before is None or change.after is None))
        and not (database_of(name) != name and database_of(name) in listed and change.after is None)
    }


def _notes(changes: ChangeSet, context: Context) -> tuple[str, ...]:
    hidden = Counter(c.role for c in changes.changes if not is_folder(c.after or c.before))
    if in_git := git_summary.of(changes, context):
        del hidden[PathRole.GIT]
    summed = (
        f"{count(hidden[role], 'file')} changed in {what}"
        for role, what in ((PathRole.GIT, "git's internals"), (PathRole.CACHE, "caches"))
        if hidden[role]
    )
    # A commit that was not recorded may also lie between two that were.
    unrecorded = (note for note in map(storable, changes.unrecorded) if note not in in_git)
    return (*unsigned.notes(changes), *in_git, *summed, *unrecorded)


def _describe(
    change: Change,
    context: Context,
    lost: bool,
    checkpoint: Checkpoint,
    *,
    with_diff: bool,
    around: int = CONTEXT,
) -> FileChange:
    before, after = change.before, change.after
    try:
        checkpoint()
        diff = _diff(change, context, checkpoint, around) if with_diff else None
        no_room = f"{SKIPPED} the other diffs take all the room"
        why_no_diff = NOT_TEXT if with_diff else no_room
    except TooComplex:
        diff, why_no_diff = None, f"{SKIPPED} comparing all the files would take too long"
    if diff is None:
        sizes = " → ".join(size(entry.size) for entry in (before, after) if entry)
        return _file_change(change, lost, (0, 0), note=f"{sizes}, {why_no_diff}")
    differs = before and after and before.content != after.content
    if not diff and differs and not _kind_note(before, after):
        return _file_change(
            change, lost, (0, 0), note="only a secret value or the encoding changes"
        )
    # The first line, `--- a/name`, follows no line break. The second is `+++ b/name`.
    lines = (diff.count("\n+") - 1, diff.count("\n-")) if diff else (0, 0)
    return _file_change(change, lost, lines, diff=diff)


def _file_change(
    change: Change,
    lost: bool,
    lines: tuple[int, int],
    *,
    diff: str = "",
    note: str = "",
    deferred: bool = False,
) -> FileChange:
    before, after = change.before, change.after
    name = storable(change.path)
    notes = (_mode_note(before, after), _kind_note(before, after), note)
    return FileChange(
        path=f"{name}/" if is_folder(after or before) and not lost else name,
        change="created" if before is None else "deleted" if after is None else "modified",
        diff=diff,
        added=lines[0],
        removed=lines[1],
        note=storable(", ".join(filter(None, notes))),
        lost=lost,
        built=change.role is PathRole.BUILD,
        deferred=deferred,
    )


def _diff(change: Change, context: Context, checkpoint: Checkpoint, around: int) -> str | None:
    """None if either side is binary or too large."""
    old, new = _text(change.before, context), _text(change.after, context)
    if old is None or new is None:
        return None
    name = storable(change.path)
    old_name = f"a/{name}" if change.before else "/dev/null"
    new_name = f"b/{name}" if change.after else "/dev/null"
    return unified(old, new, old_name, new_name, checkpoint, around)


def _content(entry: Entry | None, blobs: Blobs) -> bytes | None:
    if entry is None or entry.kind is not Kind.FILE:
        return b""
    return blobs.read(entry.content) if entry.restorable and entry.size <= _LARGEST_DIFFED else None


def _text(entry: Entry | None, context: Context) -> str | None:
    data = _content(entry, context.blobs)
    document = None if data is None else decode(data)
    return storable(context.redactor.redact(document.text)) if document else None


def _mode_note(before: Entry | None, after: Entry | None) -> str:
    if before and after and before.kind is after.kind and before.mode != after.mode:
        return f"mode {before.mode:03o} → {after.mode:03o}"
    created_program = before is None and after and after.kind is Kind.FILE and after.mode & 0o111
    return "executable" if created_program else ""


def _kind_note(before: Entry | None, after: Entry | None) -> str:
    if (not before or before.kind is Kind.FILE) and (not after or after.kind is Kind.FILE):
        return ""
    present = [entry for entry in (before, after) if entry]
    kinds = (f"link to {e.content}" if e.kind is Kind.LINK else str(e.kind) for e in present)
    return " → ".join(dict.fromkeys(kinds))
