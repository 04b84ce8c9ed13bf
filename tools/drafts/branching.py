"""Putting a draft's work on a new branch of the workspace's repository.

The branch has the draft's commits, and one more that makes its files exactly those that were
reviewed. It reaches the repository as a change set: a pack of the new objects, and one ref.
"""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tools.changes.model import Change, Entry, Kind, is_folder, look
from tools.core.errors import ToolError
from tools.core.text import some, storable
from tools.core.tree import remove
from tools.drafts.folder import DraftFolder
from tools.drafts.plumbing import Plumbing
from tools.drafts.three_way import merge_text
from tools.workspace.names import is_cache

SUBMODULE = "160000"
# A file in a commit: its mode and its object's id. None stands for no file.
Blob = tuple[str, str] | None


class NoBranch(ToolError):
    """The draft cannot be put on a branch. The message says why."""


@dataclass
class BranchPlan:
    """How one repository's branch gets its last commit. Paths are relative to git's folder."""

    git: Plumbing
    at_start: dict[str, Blob]
    whole: dict[str, Entry | None] = field(default_factory=dict)  # as they are in the draft
    separated: dict[str, tuple[Entry, bytes]] = field(default_factory=dict)  # the run's edits only
    reset: set[str] = field(default_factory=set)  # committed, but not a part of the review
    own_work: set[str] = field(default_factory=set)  # the person's uncommitted work, committed
    only_in_commits: set[str] = field(default_factory=set)

    @property
    def submodules(self) -> set[str]:
        return _submodules(self.at_start)


def plan_branch(git: Plumbing, changes: Mapping[str, Change], draft: DraftFolder) -> BranchPlan:
    """`changes` are this repository's reviewed files, by path. Raises NoBranch or GitFailed."""
    at_start, at_head = _files_in(git, git.start.commit), _files_in(git, git.head)
    committed = {name for name in at_start | at_head if at_start.get(name) != at_head.get(name)}
    plan = BranchPlan(git, at_start)
    befores = {name: _unless_a_folder(change.before) for name, change in changes.items()}
    clean = _as_committed(git, befores, git.start.commit, at_start)
    for name, change in changes.items():
        git.context.checkpoint()
        before, after = befores[name], _unless_a_folder(change.after)
        if name not in clean and name in committed:
            plan.own_work.add(name)
        if name in clean or name in committed or before is None or after is None:
            plan.whole[name] = after
        else:
            plan.separated[name] = _without_own_work(git, name, before, after, at_start.get(name))
    unchanged = committed - changes.keys()
    # `commit` sets a submodule, from its own branch.
    files = [n for n in unchanged - _submodules(at_head) if not n.startswith("../")]
    kept = _as_committed(git, {name: _in_the_draft(git, name) for name in files}, git.head, at_head)
    plan.own_work |= kept
    plan.reset = unchanged - kept
    touched = _touched_by_commits(git)
    _require_nothing_private(git, touched - at_start.keys(), draft)
    plan.only_in_commits = touched - changes.keys() - plan.own_work - _submodules(at_start, at_head)
    return plan


def take_stored_contents(plan: BranchPlan) -> None:
    """For a draft that a process can change: its files may no longer be the reviewed ones."""
    for name, entry in list(plan.whole.items()):
        if entry:
            is_a_link = entry.kind is Kind.LINK
            blobs = plan.git.context.blobs
            data = os.fsencode(entry.content) if is_a_link else blobs.read(entry.content)
            plan.separated[name] = entry, data
            del plan.whole[name]


def commit(plan: BranchPlan, submodules: Mapping[str, str], message: str) -> str:
    """Return the branch's tip. `submodules` are the tips of the repositories in this one."""
    git, head = plan.git, plan.git.head
    entries: dict[str, Blob] = {name: plan.at_start.get(name) for name in plan.reset}
    entries |= dict.fromkeys(name for name, entry in plan.whole.items() if entry is None)
    entries |= {name: _store(git, name, *each) for name, each in plan.separated.items()}
    entries |= {name: (SUBMODULE, submodules[name]) for name in plan.submodules & submodules.keys()}
    git("read-tree", head or "--empty")
    none = ("0", "0" * len(git("hash-object", "--stdin").strip()))
    # Removals come first, as a file may be taking a folder's place.
    lines = [
        os.fsencode(f"{' '.join(entry or none)}\t{_from_the_top(git, name)}\0")
        for name, entry in sorted(entries.items(), key=lambda item: item[1] is not None)
    ]
    git("update-index", "--add", "--replace", "-z", "--index-info", input=b"".join(lines))
    # This is `git add`, with the repository's filters, such as LFS, and its rules for line endings.
    added = b"".join(os.fsencode(f"{name}\0") for name, entry in plan.whole.items() if entry)
    git("update-index", "--add", "--replace", "-z", "--stdin", input=added)
    tree = git("write-tree").decode().strip()
    if head and tree == git("rev-parse", f"{head}^{{tree}}").decode().strip():
        return head
    parents = ["-p", head] if head else []
    made = git("commit-tree", "--no-gpg-sign", *parents, tree, input=f"{message}\n".encode())
    return made.decode().strip()


def expected_paths(plan: BranchPlan) -> set[str]:
    """The only paths, from the repository's top, in which the branch may differ from the start."""
    names = {*plan.whole, *plan.separated, *plan.own_work, *plan.submodules}
    return {_from_the_top(plan.git, name) for name in names}


def _store(git: Plumbing, name: str, entry: Entry, data: bytes) -> Blob:
    filters = "--no-filters" if entry.kind is Kind.LINK else f"--path={name}"
    written = git("hash-object", "-w", "--stdin", filters, input=data)
    return _mode_of(entry), written.decode().strip()


def _without_own_work(
    git: Plumbing, name: str, before: Entry, after: Entry, committed: Blob
) -> tuple[Entry, bytes]:
    """Make the run's edits to the committed version of a file that had uncommitted edits."""
    if committed and before.restorable and before.kind is after.kind is Kind.FILE:
        blobs = git.context.blobs
        clean = git("cat-file", "--filters", f"--path={_from_the_top(git, name)}", committed[1])
        merged = merge_text(blobs.read(before.content), blobs.read(after.content), clean)
        if merged and merged.is_clean:
            return after, merged.data
    raise NoBranch(
        f"The run's changes to {storable(name)} build on edits from the folder that the draft's "
        "commits do not have. A branch would have to hold those too. Ask the agent to commit them."
    )


def _files_in(git: Plumbing, commit_id: str) -> dict[str, Blob]:
    files: dict[str, Blob] = {}
    for line in git.names("ls-tree", "-r", "-z", "--full-tree", commit_id) if commit_id else ():
        about, _, name = line.partition("\t")
        mode, _, object_id = about.split()
        files[_from_the_folder(git, name)] = (mode, object_id)
    return files


def _touched_by_commits(git: Plumbing) -> set[str]:
    if git.head in ("", git.start.commit):
        return set()
    since = [f"^{git.start.commit}"] if git.start.commit else []
    options = ["-z", "--format=", "--name-only", "--no-renames", "--no-relative", "--cc", "--root"]
    return {_from_the_folder(git, name) for name in git.names("log", *options, git.head, *since)}


def _require_nothing_private(git: Plumbing, touched: set[str], draft: DraftFolder) -> None:
    names = [os.path.join(git.start.folder, name) for name in sorted(touched)]
    private = [
        storable(name)
        for name in names
        if name in draft.start.secrets
        or is_cache(name)
        or any(draft.stays_in_the_draft(str(folder)) for folder in Path(name).parents[:-1])
    ]
    if private:
        raise NoBranch(
            f"The draft's commits hold secret files, caches or installed packages: {some(private)}."
        )


def _as_committed(
    git: Plumbing, entries: Mapping[str, Entry | None], commit_id: str, files: Mapping[str, Blob]
) -> set[str]:
    """Return the paths at which a commit, which has `files`, has these very contents."""
    same = {name for name, entry in entries.items() if entry is None and name not in files}
    present = {n: e for n, e in entries.items() if e and e.restorable and n in files}
    top = git.tmp / "compared"
    remove(top)
    for name, entry in present.items():
        git.context.checkpoint()
        path = top / _from_the_top(git, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind is Kind.LINK:
            path.symlink_to(entry.content)
        else:
            shutil.copyfile(git.context.blobs.path(entry.content), path)
    if present:
        # Git may have converted a file's line endings, or stored a pointer in its place.
        there = partial(git, "-C", "/tmp/compared", variables={"GIT_WORK_TREE": "/tmp/compared"})
        names = b"".join(os.fsencode(f"{_from_the_top(git, name)}\0") for name in present)
        git("read-tree", commit_id)
        there("update-index", "--info-only", "-z", "--stdin", input=names)
        listed = git.names("ls-files", "--stage", "-z")
        ids = {line.partition("\t")[2]: line.split()[1] for line in listed}
        same |= {name for name in present if (blob := files[name]) and blob[1] == ids.get(name)}
    return same


def _in_the_draft(git: Plumbing, name: str) -> Entry | None:
    path = git.folder / name
    entry = look(path) if os.path.realpath(path.parent) == str(path.parent) else None
    if entry and entry.kind is Kind.FILE:
        return replace(entry, content=git.context.blobs.put_file(path))
    return _unless_a_folder(entry)


def _submodules(*commits: Mapping[str, Blob]) -> set[str]:
    return {
        name for each in commits for name, blob in each.items() if blob and blob[0] == SUBMODULE
    }


def _unless_a_folder(entry: Entry | None) -> Entry | None:
    return None if is_folder(entry) else entry


def _mode_of(entry: Entry) -> str:
    return "100755" if entry.mode & 0o100 else "100644"


def _from_the_top(git: Plumbing, name: str) -> str:
    return os.path.normpath(os.path.join(git.start.prefix, name))


def _from_the_folder(git: Plumbing, name: str) -> str:
    return os.path.relpath(f"/{name}", f"/{git.start.prefix}") if git.start.prefix else name
