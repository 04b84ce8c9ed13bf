"""One look at a draft: what it has changed, and what git makes of that."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from tools.changes.draft_facts import Commit, StoredChanges, UnreviewedChanges
from tools.changes.model import Change, ChangeSet, is_folder, same
from tools.changes.previewing import preview_of
from tools.context import Context
from tools.core.text import shorten, storable
from tools.drafts import git_programs
from tools.drafts.changes import DraftChanges, History, changes_in
from tools.drafts.folder import DraftFolder, StartOfRepository
from tools.drafts.plumbing import GitFailed, Plumbing, commits_up_to, plumbing_for, repository_of
from tools.git import repository
from tools.workspace.names import is_log, is_report

COMMIT_FORMAT = "--format=%H%n%an%n%s"
_MOST_COMMITS = 1000
_MOST_BRANCHES = 20
_OWN_WORK = re.compile("refs/(heads/|stash$)")
_WITHOUT_GIT = StartOfRepository("", "", "")


@dataclass(frozen=True)
class OpenDraft:
    folder: DraftFolder
    history: History
    context: Context  # the draft's
    processes: tuple[str, ...] = ()  # the names of those that can change it at any moment
    # A hosted agent is frozen while its run waits, so nobody is told that it could change the
    # draft. But its files are read as carefully as if it could.
    has_an_agent: bool = False

    @cached_property
    def changes(self) -> DraftChanges:
        is_live = bool(self.processes) or self.has_an_agent
        return changes_in(self.folder, self.history, self.context, is_live=is_live)

    @cached_property
    def state(self) -> str:
        """A hash that is the same only for the same files, hooks and commits."""
        return self._state_of(self.changes.files.changes)

    @property
    def heads(self) -> dict[str, str]:
        """The commit of each repository that has moved, by its folder."""
        return {storable(start.folder): head for start, head in self._moved_heads}

    @property
    def differs_from_its_start(self) -> bool:
        """A test's report that git ignores is not worth a review."""
        names = {change.path for change in self.changes.files.changes}
        if self._moved_heads or not all(map(is_report, names)) or self.put_aside:
            return True
        return bool(names - self.ignored)

    @cached_property
    def ignored(self) -> set[str]:
        """The changed paths that git ignores. Without a repository, `.gitignore` still counts."""
        ignored = set()
        for start, changes in self.by_repository(self.changes.files).items():
            # Git takes a name that ends in a slash for a folder's, even if it has been deleted.
            asked = {
                f"./{name}/"
                if is_folder(change.after or change.before)
                else f"./{name}": change.path
                for name, change in changes.items()
            }
            listed = b"".join(os.fsencode(name) + b"\0" for name in asked)
            # It exits with 1 if it ignores nothing. After any failure, all the files are shown.
            with self.git(start or _WITHOUT_GIT) as git, suppress(GitFailed):
                found = git.names("check-ignore", "--no-index", "-z", "--stdin", input=listed)
                ignored |= {asked[name] for name in found}
        return {name for name in ignored if not repository.is_tracked(self.folder.tree, name)}

    @cached_property
    def commits(self) -> list[Commit]:
        """The commits of the draft's current branch since its start, the oldest first."""
        commits = []
        for start, head in self._moved_heads:
            since = [f"^{start.commit}"] if start.commit else []
            options = ["-z", COMMIT_FORMAT, "--reverse", f"--max-count={_MOST_COMMITS}"]
            with self.git(start) as git, suppress(GitFailed):
                commits += [
                    self.commit_from(e, start) for e in git.names("log", *options, head, *since)
                ]
        return commits

    @cached_property
    def put_aside(self) -> list[str]:
        """The branches, and the stash, that have new commits which the current branch lacks."""
        return [name for start in self.folder.start.repositories for name in self._put_aside(start)]

    def has_nothing_but(self, known: ChangeSet) -> bool:
        """Whether it has just these changes, apart from files that git ignores."""

        def states(changes: ChangeSet) -> dict[str, object]:
            kept = (c for c in changes.changes if c.path not in self.ignored)
            files = (
                c for c in kept if not (is_folder(c.after or c.before) or same(c.before, c.after))
            )
            return {c.path: c.after and c.after.identity for c in files}

        has_commits = self._moved_heads or self.put_aside
        return not has_commits and states(self.changes.files) == states(known)

    def unreviewed(self) -> UnreviewedChanges:
        changes = (*self.changes.hooks.changes, *self.changes.files.changes)
        programs = git_programs.changed(self.folder)
        sources = [
            change
            for change in self.changes.files.changes
            if change.path not in self.ignored and not is_log(change.path)
        ]
        return UnreviewedChanges(
            state=_hash(self.state, programs),
            state_without_output=_hash(self._state_of(sources), programs),
            processes=list(self.processes),
            changes=store(ChangeSet(changes), self.context),
            changes_git_hooks=bool(self.changes.hooks or programs),
        )

    def by_repository(
        self, changes: ChangeSet
    ) -> dict[StartOfRepository | None, dict[str, Change]]:
        """Group changes by the repository that holds them, with their paths in its folder."""
        groups: dict[StartOfRepository | None, dict[str, Change]] = defaultdict(dict)
        for change in changes.changes:
            start = repository_of(change.path, self.folder.start.repositories)
            groups[start][change.path.removeprefix(f"{start.folder}/" if start else "")] = change
        return groups

    @contextmanager
    def git(self, start: StartOfRepository) -> Iterator[Plumbing]:
        with plumbing_for(start, self.folder, self.context) as git:
            yield git

    @cached_property
    def _moved_heads(self) -> list[tuple[StartOfRepository, str]]:
        starts = self.folder.start.repositories
        heads = [(start, Plumbing(self.context, start).head) for start in starts]
        return [(start, head) for start, head in heads if head not in ("", start.commit)]

    def _put_aside(self, start: StartOfRepository) -> Iterator[str]:
        unopened = Plumbing(self.context, start)
        known = {*start.tips, unopened.head}
        refs = sorted(repository.refs_in(unopened.folder / ".git").items())
        moved = [(ref, tip) for ref, tip in refs if _OWN_WORK.match(ref) and tip not in known]
        for ref, tip in moved[:_MOST_BRANCHES]:
            asked = ["rev-list", "--max-count=1", "--ignore-missing", "--stdin"]
            with self.git(start) as git, suppress(GitFailed):
                if git(*asked, input=commits_up_to(tip, known)):
                    name = ref.removeprefix("refs/").removeprefix("heads/")
                    yield f"{name} in {start.folder}" if start.folder else name

    def _state_of(self, files: Sequence[Change]) -> str:
        changes = (*files, *self.changes.hooks.changes)
        identities = [
            (c.path, c.before and c.before.identity, c.after and c.after.identity) for c in changes
        ]
        return _hash(identities, self._moved_heads)

    def commit_from(self, entry: str, start: StartOfRepository) -> Commit:
        """`entry` is what `git log` says of one commit, in COMMIT_FORMAT."""
        commit_id, author, subject = storable(self.context.redactor.redact(entry)).split("\n", 2)
        where = f"{storable(start.folder)}: " if start.folder else ""
        return Commit(
            id=commit_id, author=shorten(author, 100), subject=shorten(where + subject, 300)
        )


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()


def store(changes: ChangeSet, context: Context) -> StoredChanges:
    if not changes:
        return StoredChanges()
    preview = preview_of(changes, context)
    return StoredChanges(
        change_set=changes.store(context.blobs),
        preview=preview.store(context.blobs),
        files=len(preview.files),
    )
