"""Bringing a cloned workspace's folder to a newer commit, with its uncommitted edits.

That is a change set like any other. It is merged onto the folder three ways, and a conflict is
never written. Git does not run on the folder's own repository.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tools.changes.apply import apply, workspace_lock
from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, look, same
from tools.clones import checkout
from tools.clones.git import GitFailed
from tools.clones.mirrors import SUBMODULE, Mirrors, Part, Tip
from tools.context import Context
from tools.core.errors import Stale, ToolError
from tools.core.text import some, storable
from tools.core.tree import replace_file, walk
from tools.drafts import merging
from tools.git import repository
from tools.git.location import Repository, repository_at
from tools.git.settings import read_small_file

_FOLDER = "040000"


class StaysBehind(Exception):
    """The folder is left as it is. The message says why."""


def position_of(root: Path) -> Tip:
    """Where a folder's repository is. The branch is "" if HEAD is detached."""
    head = os.fsdecode(read_small_file(root / ".git/HEAD")).strip()
    branch = head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""
    return Tip(branch, repository.head_of(root))


def advance(mirrors: Mirrors, last: Tip, new: Tip, context: Context) -> None:
    """Move the folder from where Helix `last` put it. Raises StaysBehind or ToolError."""
    with workspace_lock(context.workspace_paths):
        finish_interrupted(mirrors, context)
        now = position_of(context.root)
        if now == new:
            return
        if now.branch not in (last.branch, new.branch):
            raise StaysBehind(f"The branch {last.branch} is no longer checked out there.")
        changes = _Move(mirrors, context, last, new).changes()
        journal = mirrors.folder / "advancing"
        stored = changes.store(context.blobs)
        context.blobs.settle()
        replace_file(journal, stored.encode())
        try:
            apply(changes, context.root, context.blobs)
        except (Stale, ToolError) as error:  # nothing was applied
            journal.unlink()
            why = f"These files were being changed: {error}." if isinstance(error, Stale) else error
            raise StaysBehind(str(why)) from None
        journal.unlink()


def finish_interrupted(mirrors: Mirrors, context: Context) -> None:
    """Finish a move that a crash cut off. Hold the workspace's lock."""
    journal = mirrors.folder / "advancing"
    if not journal.exists():
        return
    try:
        changes = ChangeSet.load(context.blobs, journal.read_text())
        apply(changes, context.root, context.blobs, resuming=True)
    except (Stale, FileNotFoundError):
        pass  # the folder was edited since. The next move takes what is half done for edits
    journal.unlink()


@dataclass(frozen=True)
class _Move:
    mirrors: Mirrors
    context: Context
    last: Tip
    new: Tip

    def changes(self) -> ChangeSet:
        root = self.context.root
        known = {part.folder: part.commit for part in self._last_parts()}
        files: list[Change] = []
        in_git: list[Change] = []
        for part in self.mirrors.fetched_parts(self.new.commit):
            if part.folder and not os.path.lexists(root / part.folder / ".git"):
                added = list(self._new_submodule(part))
                in_git += [change for change in added if change.role is PathRole.GIT]
                files += [change for change in added if change.role is not PathRole.GIT]
                continue
            old = self._commit_to_leave(part, known.get(part.folder, ""))
            if old != part.commit:
                files += self._files(part, old)
            if old != part.commit or not part.folder:
                in_git += self._git_files(part, old)
        merged = merging.merge(ChangeSet(tuple(sorted(files, key=lambda c: c.path))), self.context)
        if names := [change.path for change in merged.conflicts.changes]:
            raise StaysBehind(f"Its edits conflict with the new commits, in {_some(names)}.")
        changed = [change for change in in_git if not same(change.before, change.after)]
        return merging.with_missing_folders([*merged.changes.changes, *changed], root)

    def _last_parts(self) -> list[Part]:
        is_known = self.mirrors.top.has(self.last.commit)
        return self.mirrors.fetched_parts(self.last.commit) if is_known else []

    def _commit_to_leave(self, part: Part, put_there: str) -> str:
        """Return the part's present commit, unless leaving it could lose someone's work."""
        folder = self.context.root / part.folder
        whose = f"Its submodule {storable(part.folder)}" if part.folder else "It"
        if repository_at(folder) != Repository(folder, folder / ".git", folder / ".git"):
            raise StaysBehind(f"{whose} no longer has a repository of its own.")
        if any(os.path.lexists(folder / ".git" / name) for name in ("MERGE_HEAD", "index.lock")):
            raise StaysBehind(f"{whose} has a merge or another git command under way.")
        now = repository.head_of(folder)
        replaced = "" if part.folder else self._refs(part).get(f"refs/heads/{self.new.branch}", "")
        for commit in {now, replaced} - {"", put_there, part.commit}:
            if not part.mirror.git.succeeds(
                "merge-base", "--is-ancestor", "--", commit, part.commit
            ):
                raise StaysBehind(f"{whose} has commits that {self.new.branch} lacks.")
        return now

    def _files(self, part: Part, old: str) -> Iterator[Change]:
        git = part.mirror.git
        empty = git.text("hash-object", "-t", "tree", "--stdin")
        listed = git.names("diff-tree", "-t", "-z", old or empty, part.commit or empty)
        modes: dict[str, list[str]] = {}  # before and after. A path whose kind changes comes twice
        for about, name in zip(listed[::2], listed[1::2], strict=True):
            known = modes.setdefault(name, ["", ""])
            for side, mode in enumerate(about.lstrip(":").split()[:2]):
                known[side] = mode if int(mode) else known[side]
        differing = {name: pair for name, pair in modes.items() if pair != [_FOLDER, _FOLDER]}
        before = self._entries(part, old, {name: pair[0] for name, pair in differing.items()})
        after = self._entries(part, part.commit, {n: pair[1] for n, pair in differing.items()})
        for name in differing:
            if not same(before.get(name), after.get(name)):
                yield Change(os.path.join(part.folder, name), before.get(name), after.get(name))

    def _entries(self, part: Part, commit: str, modes: dict[str, str]) -> dict[str, Entry | None]:
        """What a checkout has at these paths, with its line endings and its large files."""
        folders = [name for name, mode in modes.items() if mode in (_FOLDER, SUBMODULE)]
        files = [name for name, mode in modes.items() if mode not in ("", _FOLDER, SUBMODULE)]
        with part.mirror.at(commit) as git:
            git(
                "checkout-index",
                "-z",
                "--stdin",
                input=b"".join(os.fsencode(f"{n}\0") for n in files),
            )
            checkout.fill_in_large_files(part.mirror, part.mirror.large_files(commit), git.folder)
            entries = {name: self._entry(git.folder / name) for name in files}
        return entries | dict.fromkeys(folders, Entry(Kind.FOLDER, 0o755))

    def _git_files(self, part: Part, old: str) -> Iterator[Change]:
        git_dir = self.context.root / part.folder / ".git"
        with tempfile.TemporaryDirectory(dir=part.mirror.path, prefix="tmp_") as temporary:
            new = Path(temporary)
            self._write_index(part, old, self._entry(git_dir / "index"), new / "index")
            self._write_objects(part, new)
            self._write_refs(part, new)
            for name, found in walk(new):
                if not found.is_dir():
                    path = os.path.join(part.folder, ".git", name)
                    before, after = self._entry(git_dir / name), self._entry(new / name)
                    yield Change(path, before, after, PathRole.GIT)

    def _write_index(self, part: Part, old: str, index: Entry | None, target: Path) -> None:
        """What is staged stays staged."""
        if index and index.kind is Kind.FILE:
            target.write_bytes(self.context.blobs.read(index.content))
        git = part.mirror.git.given(GIT_INDEX_FILE=str(target))
        empty = git.text("hash-object", "-t", "tree", "--stdin")
        try:
            git("read-tree", "-i", "-m", old or empty, part.commit or empty)
        except GitFailed:
            raise StaysBehind("Its staged changes conflict with the new commits.") from None

    def _write_objects(self, part: Part, new: Path) -> None:
        if not part.commit:
            return
        git = part.mirror.git
        theirs = [f"^{tip}" for tip in set(self._refs(part).values()) if tip.isalnum()]
        asked = "".join(f"{line}\n" for line in (part.commit, *theirs)).encode()
        listing = ["rev-list", "--ignore-missing", "--objects", "--no-object-names", "--stdin"]
        if objects := git(*listing, input=asked):
            (new / "objects/pack").mkdir(parents=True)
            git("pack-objects", "--quiet", str(new / "objects/pack/pack"), input=objects)
        for file in set(part.mirror.large_files(part.commit).values()):
            stored = part.mirror.path / file.stored_as
            is_there = os.path.lexists(self.context.root / part.folder / ".git" / file.stored_as)
            if stored.is_file() and not is_there:
                (new / file.stored_as).parent.mkdir(parents=True, exist_ok=True)
                os.link(stored, new / file.stored_as)

    def _write_refs(self, part: Part, new: Path) -> None:
        branch = self.new.branch
        texts = {"HEAD": part.commit if part.folder else f"ref: refs/heads/{branch}"}
        if part.commit and not part.folder:
            texts |= {f"refs/{kind}/{branch}": part.commit for kind in ("heads", "remotes/origin")}
        for name, text in texts.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(os.fsencode(f"{text}\n"))

    def _new_submodule(self, part: Part) -> Iterator[Change]:
        with tempfile.TemporaryDirectory(dir=part.mirror.path, prefix="tmp_") as temporary:
            checkout.check_out_part(part, "", Path(temporary))
            for name, found in walk(Path(temporary)):
                role = PathRole.GIT if Path(name).parts[0] == ".git" else PathRole.SOURCE
                yield Change(f"{part.folder}/{name}", None, self._entry(Path(found.path)), role)

    def _refs(self, part: Part) -> dict[str, str]:
        return repository.refs_in(self.context.root / part.folder / ".git")

    def _entry(self, path: Path) -> Entry | None:
        self.context.checkpoint()
        entry = look(path)
        if entry and entry.kind is Kind.FILE:
            return replace(entry, content=self.context.blobs.put_file(path))
        return entry


def _some(names: list[str]) -> str:
    return some([storable(name) for name in names])
