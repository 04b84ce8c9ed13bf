"""Saying what changed in a repository, in the words of its users: commits, branches and tags."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from dulwich.object_store import tree_lookup_path
from dulwich.objects import Commit

from tools.core.text import count, some
from tools.git.records import Objects, Records
from tools.git.settings import read_config

_HEAD = re.compile(r"(worktrees/[^/]+/)?HEAD")
_SHA = re.compile(r"[0-9a-f]{40,64}")
_BRANCH, _TAG, _REMOTE = "refs/heads/", "refs/tags/", "refs/remotes/"
_STASHES = "logs/refs/stash"
_MOST_COMMITS_NAMED = 10  # for each branch
_MOST_COMMITS_READ = 1000
_MOST_REFS = 200


def sentences(records: Records) -> list[str]:
    """They are neither redacted nor shortened. Objects can unpack to any size, so isolate this."""
    with Objects.of(records) as objects:
        summary = _Summary(records, objects)
        return [
            *summary.heads(),
            *summary.branches(),
            *summary.other_refs(),
            *summary.stashes(),
            *summary.staging(),
            *summary.settings(),
        ]


class _Summary:
    def __init__(self, records: Records, objects: Objects) -> None:
        self.records, self.objects = records, objects
        self.refs = records.refs()
        self.moved = {name: ends for name, ends in self.refs.items() if ends[0] != ends[1]}
        self.is_new = "HEAD" in records.changed and not records.texts("HEAD")[0]
        # `git gc` packs old commits anew, so being in a new pack does not make a commit new.
        self.known = {old for old, _ in self.refs.values()}

    def heads(self) -> Iterator[str]:
        for name in filter(_HEAD.fullmatch, self.records.changed):
            old, new = self.records.texts(name)
            what = "repository" if name == "HEAD" else f"worktree {name.split('/')[1]}"
            if not old or not new:
                yield f"New {what}" if new else f"Deleted the {what}"
            elif new.startswith("ref: "):
                yield f"Switched to {new.removeprefix('ref: ').removeprefix(_BRANCH)}"
            elif _SHA.fullmatch(new):
                on_no_branch = new not in {target for _, target in self.refs.values()}
                made = self._walk(new, old)[0] if on_no_branch else []
                yield from self._commits(made, "no branch")
                yield f"Switched to commit {new[:7]}, on no branch"

    def branches(self) -> Iterator[str]:
        # A commit that two branches gained is named once, with the branch that was there before.
        moved = sorted(self._moved_in(_BRANCH), key=lambda each: not each[1])
        for branch, old, new in moved[:_MOST_REFS]:
            if not new:
                yield f"Deleted branch {branch}, which was at {old[:7]}"
                continue
            made, follows = self._walk(new, old)
            if not old and not self.is_new:
                yield f"New branch {branch}"
            elif old and not made:
                yield f"Moved {branch} from {old[:7]} to {new[:7]}"
            elif old and not follows:
                yield f"Rewrote {branch}, which was at {old[:7]}"
            yield from self._commits(made, branch)

    def other_refs(self) -> Iterator[str]:
        if self.is_new and self._moved_in(_REMOTE):
            return  # a clone
        for tag, old, new in self._moved_in(_TAG):
            yield f"{'Deleted' if not new else 'Moved' if old else 'New'} tag {tag}"
        if remote := [name for name, _, _ in self._moved_in(_REMOTE)]:
            yield f"Updated {some(remote)}"

    def stashes(self) -> Iterator[str]:
        old, new = (_messages(log) for log in self.records.texts(_STASHES))
        yield from (f"Stashed: {new[sha]}" for sha in new if sha not in old)
        yield from (f"Removed the stash: {old[sha]}" for sha in old if sha not in new)

    def staging(self) -> Iterator[str]:
        for name in self.records.changed:
            if name.rpartition("/")[2] != "index" or name.startswith(("refs/", "logs/")):
                continue
            changed = self.records.staged(name)
            old, new = self._commits_at(name.removesuffix("index") + "HEAD")
            staged = self._not_committed(changed, new, committed_since=old == new)
            if staged:
                yield f"Staged {count(staged, 'file')}"
            if len(changed) > staged and old == new and _STASHES not in self.records.changed:
                yield f"Unstaged {count(len(changed) - staged, 'file')}"

    def settings(self) -> Iterator[str]:
        if self.is_new:
            return
        old, new = (
            read_config(os.fsencode(text)) or set() for text in self.records.texts("config")
        )
        if keys := sorted({key for key, _ in old ^ new} - {"lfs.repositoryformatversion"}):
            yield f"Changed git's settings: {some(keys)}"
        yield from (f"Changed git's {n}" for n in self.records.changed if n.startswith("info/"))

    def _moved_in(self, space: str) -> list[tuple[str, str, str]]:
        return [
            (name.removeprefix(space), old, new)
            for name, (old, new) in self.moved.items()
            if name.startswith(space) and not name.endswith(".lock")
        ]

    def _commits(self, made: list[tuple[str, Commit]], branch: str) -> Iterator[str]:
        """`made` has the latest first."""
        if len(made) > _MOST_COMMITS_NAMED:
            at_least = "At least " if len(made) >= _MOST_COMMITS_READ else ""
            earlier = count(len(made) - _MOST_COMMITS_NAMED, "earlier commit")
            yield f"{at_least}{earlier} on {branch}"
        for sha, commit in reversed(made[:_MOST_COMMITS_NAMED]):
            subject = (commit.message or b"").strip().partition(b"\n")[0].decode(errors="replace")
            yield f"New commit {sha[:7]} on {branch}: {subject}"

    def _walk(self, tip: str, old: str) -> tuple[list[tuple[str, Commit]], bool]:
        """The new commits that lead to `tip`, and whether `old` is among its ancestors."""
        start = self.objects.get(old)
        made = []
        seen, pending = {tip}, deque([tip])
        for _ in range(_MOST_COMMITS_READ):
            if not pending:
                break
            sha = pending.popleft()
            if sha == old or not isinstance(commit := self.objects.get(sha), Commit):
                continue
            if sha not in self.known and self.objects.is_new(sha):
                made.append((sha, commit))
            elif not isinstance(start, Commit) or commit.commit_time < start.commit_time:
                continue
            parents = [each.decode() for each in commit.parents if each.decode() not in seen]
            seen.update(parents)
            pending += parents
        self.known |= seen
        return made, old in seen or bool(pending)

    def _commits_at(self, head: str) -> tuple[str, str]:
        """The commit that a HEAD stood for, before and after."""
        old, new = self.records.texts(head)
        return self._resolved(old)[0], self._resolved(new)[1]

    def _resolved(self, head: str) -> tuple[str, str]:
        if not head.startswith("ref: refs/") or ".." in head:
            return head, head
        return self.records.targets(head.removeprefix("ref: "))

    def _not_committed(
        self, entries: dict[bytes, tuple[int, bytes] | None], head: str, *, committed_since: bool
    ) -> int:
        """How many of the index's entries differ from the commit `head`.

        `committed_since` says that `head` was read from the git folder, where a person may have
        committed them by now. An entry with a new object was staged in any case.
        """
        commit = self.objects.get(head)
        lookup: Callable[[bytes], Any] = cache(lambda sha: self.objects.get(sha.decode()))
        differing = 0
        for path, entry in entries.items():
            try:
                held = (
                    tree_lookup_path(lookup, commit.tree, path)
                    if isinstance(commit, Commit)
                    else None
                )
            except Exception:  # KeyError for an unknown path, and all sorts for a damaged tree
                held = None
            is_new = committed_since and entry and self.objects.is_new(entry[1].decode())
            if held != entry or is_new:
                differing += 1
        return differing


def _messages(log: str) -> dict[str, str]:
    """Each entry of a reflog: its commit and its message."""
    return dict(re.findall(r"^\w+ (\w+) [^\t\n]*\t(.*)$", log, re.MULTILINE))
