"""The risk of a change set: a call is judged by what it did, and never by a program's name."""

import re

from tools.changes import git_summary, undo
from tools.changes.judging import outputs
from tools.changes.judging.in_git import GitCopies
from tools.changes.judging.layout import only_layout_differs
from tools.changes.losses import is_own, lost_files, uses_stash
from tools.changes.model import UNDO_LIMIT, Change, ChangeSet, Kind, PathRole, is_folder, same
from tools.changes.roles import is_loaded_unasked
from tools.classifier.reading import Nature, Purpose, Removal
from tools.context import Context
from tools.core.risk import Finding, Risk
from tools.core.text import count, size, some
from tools.git.names import GIT_DIR, GIT_FOLDER

_ANY_PURPOSE = Purpose()
_FOR_REPORTS = re.compile(r"(^|/)[^/]*(report|result|coverage|artifact)", re.IGNORECASE)
# Without one of these, a repository or a linked worktree is no longer one.
_REPOSITORY = re.compile(rf"{GIT_FOLDER}(/worktrees/[^/]+)?/HEAD$|^\.git$")
_OBJECT = re.compile(GIT_DIR + "objects/(?!info/)")
_LARGEST_FORMATTED = 5_000_000


def judge(
    changes: ChangeSet, context: Context, purpose: Purpose = _ANY_PURPOSE
) -> tuple[Finding, ...]:
    """The risks of a change set. `purpose` says what kind of command made the changes."""
    real = [change for change in changes.changes if change.role is not PathRole.CACHE]
    if not real:
        return (Finding(Risk.SAFE, "changes only caches"),)
    if dangers := _dangers(changes, context, purpose):
        return tuple(Finding(Risk.DESTRUCTIVE, reason) for reason in dangers)
    if purpose.only_checks and (reason := _why_harmless(real, context, purpose)):
        return (Finding(Risk.SAFE, reason),)
    return (Finding(Risk.WRITE, _what_it_writes(real, context)),)


def _dangers(changes: ChangeSet, context: Context, purpose: Purpose) -> list[str]:
    existing = [c for c in changes.changes if c.before and not is_folder(c.before)]
    lost = _lost(changes, context, purpose)
    discarded = _discarded(changes, context) if Removal.RESTORE in purpose.removals else []
    secret = [
        c.path for c in existing if c.role.listed and context.workspace_paths.is_secret(c.path)
    ]
    hooks = [change.path for change in changes.changes if change.role is PathRole.HOOK]
    from_git = [c.path for c in existing if c.role is PathRole.GIT and c.after is None]
    repositories = [path.removesuffix("/HEAD") for path in from_git if _REPOSITORY.search(path)]
    records = [path for path in from_git if not path.endswith(".lock")]
    replaced = sum(c.before.size for c in existing if c.before and c.role is not PathRole.CACHE)

    reasons = []
    if lost:
        reasons.append(f"deletes, empties or replaces {count(len(lost), 'file')}: {some(lost)}")
    if discarded:
        reasons.append(f"discards edits that this run did not make: {some(discarded)}")
    if secret:
        reasons.append(f"changes a secret file: {some(secret)}")
    if hooks:
        reasons.append(f"changes what git runs by itself: {some(hooks)}")
    if repositories:
        reasons.append(f"deletes a git repository: {some(repositories)}")
    elif records and (Removal.DELETE in purpose.removals or _loses_objects(changes)):
        reasons.append(f"deletes git's own records: {some(records)}")
    if replaced > UNDO_LIMIT:
        reasons.append(f"replaces {size(replaced)}, and so cannot be undone")
    return reasons


def _loses_objects(changes: ChangeSet) -> bool:
    """`git gc` deletes objects too, but only as it writes a pack that holds them."""
    objects = [c for c in changes.changes if _OBJECT.search(c.path)]
    deletes = any(c.after is None and not is_folder(c.before) for c in objects)
    return deletes and not any(c.after and c.path.endswith(".pack") for c in objects)


def _lost(changes: ChangeSet, context: Context, purpose: Purpose) -> list[str]:
    lost = lost_files(changes, context.created)
    if not lost or purpose.natures != {Nature.SHELVE}:
        return lost
    # `git switch` and `git stash` may remove what git keeps.
    copies = GitCopies(changes, context.root, context.blobs)
    before = {change.path: change.before for change in changes.changes}
    return [name for name in lost if not ((entry := before[name]) and copies.keeps(name, entry))]


def _discarded(changes: ChangeSet, context: Context) -> list[str]:
    """The files in which a restore overwrites work that is neither the run's nor in git."""
    applied = [ChangeSet.load(context.blobs, sha) for sha in context.history]
    earlier, not_only_the_runs = undo.combine(applied)
    not_only_the_runs |= {c.path for each in applied if uses_stash(each) for c in each.changes}
    runs_edits = {c.path: c for c in earlier.changes if c.path not in not_only_the_runs}
    copies = GitCopies(changes, context.root, context.blobs)
    discarded = []
    for change in changes.changes:
        context.checkpoint()
        if change.role is not PathRole.SOURCE or not change.after or is_folder(change.before):
            continue
        edit = runs_edits.get(change.path)
        theirs = edit.before if edit and same(edit.after, change.before) else change.before
        overwritten = theirs and theirs.content != change.after.content
        if theirs and overwritten and not copies.is_committed(change.path, theirs):
            discarded.append(change.path)
    return discarded


def _why_harmless(changes: list[Change], context: Context, purpose: Purpose) -> str:
    """Why the changes of a test or a formatter are safe, or an empty string if they are not."""
    earlier = outputs.in_workspace(context)
    others = [change for change in changes if not _is_leftover(change, earlier, context)]
    if not others:
        return "leaves only new reports and build output, or replaces its own"
    if Nature.FORMAT in purpose.natures and all(_is_reformatted(c, context) for c in others):
        return "only formats files"
    return ""


def _is_leftover(change: Change, earlier: dict[str, outputs.Output], context: Context) -> bool:
    before, after = change.before, change.after
    if before is None and is_folder(after):
        # Any other new folder could matter even when it is empty. For example, `make test` does
        # nothing if there is a folder named `test`.
        for_reports = change.role is PathRole.SOURCE and _FOR_REPORTS.search(change.path)
        return change.role is PathRole.BUILD or bool(for_reports)
    if change.role is not PathRole.BUILD:
        return False
    if is_folder(before):
        return after is None  # what it held is judged file by file
    if after and (after.kind is not Kind.FILE or is_loaded_unasked(change.path)):
        return False
    if before is None or is_own(change, context.created):
        return True
    return change.path in earlier and earlier[change.path].content == before.content


def _is_reformatted(change: Change, context: Context) -> bool:
    before, after = change.before, change.after
    if not (before and after and change.role.listed and before.mode == after.mode):
        return False
    for entry in (before, after):
        if entry.kind is not Kind.FILE or not entry.restorable or entry.size > _LARGEST_FORMATTED:
            return False
    old, new = context.blobs.read(before.content), context.blobs.read(after.content)
    return only_layout_differs(change.path, old, new, context.checkpoint)


def _what_it_writes(changes: list[Change], context: Context) -> str:
    listed = [change for change in changes if change.role.listed]
    files = [c.path for c in listed if not is_folder(c.after or c.before)]
    if files:
        return f"changes {count(len(files), 'file')}: {some(files)}"
    if listed:
        return f"changes folders: {some([change.path for change in listed])}"
    if in_git := git_summary.of(ChangeSet(tuple(changes)), context):
        more = f"; and {len(in_git) - 3} more" if len(in_git) > 3 else ""
        return f"changes the repository: {'; '.join(in_git[:3])}{more}"
    return "changes git's own records, but no commit, branch or tag"
