"""What Git LFS writes by itself whenever git looks at a large file, even for `git status`."""

import hashlib
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import replace

from tools.changes.model import Change, ChangeSet, Entry, Kind, PathRole, is_folder
from tools.classifier.reading import Part
from tools.core.blobs import Blobs
from tools.git.names import GIT_FOLDER
from tools.git.settings import read_config

_STORE = re.compile(GIT_FOLDER + r"/((worktrees/[^/]+/)?modules/.+/)?lfs(/|$)")
_FORMAT_VERSION = ("lfs.repositoryformatversion", "0")
_HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")
_NOT_FOUND = (
    "This repository is configured for Git LFS but 'git-lfs' was not found on your path. "
    "If you no longer wish to use Git LFS, remove this hook by deleting "
)


def is_stock_hook(name: str, entry: Entry | None) -> bool:
    """Whether a file is, byte for byte, the hook that a release of Git LFS gives that name."""
    hook = name.rpartition("/")[2]
    if entry is None or entry.kind is not Kind.FILE or hook not in _HOOKS:
        return False
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in _texts(hook)]
    return entry.content in hashes and bool(entry.mode & stat.S_IXUSR)


def installs_stock_hook(name: str, before: Entry | None, after: Entry | None) -> bool:
    """Whether a change installs a hook of Git LFS without replacing any other hook."""
    return is_stock_hook(name, after) and (before is None or is_stock_hook(name, before))


def without_housekeeping(changes: ChangeSet, parts: Sequence[Part], blobs: Blobs) -> ChangeSet:
    """Drop what Git LFS wrote, unless something else changed that could depend on it.

    Git LFS writes it all again when it is needed, so a command that only looked changes nothing.
    """
    if any(map(_installs_hooks, parts)):
        return changes
    own = {change.path for change in changes.changes if _is_housekeeping(change, blobs)}
    holders = {os.path.dirname(path) for path in own}
    rest = [
        change
        for change in changes.changes
        if change.path not in own and not (change.path in holders and _is_new_git_folder(change))
    ]
    if all(change.role in (PathRole.CACHE, PathRole.BUILD) for change in rest):
        return replace(changes, changes=tuple(rest))
    return changes


def _installs_hooks(part: Part) -> bool:
    """Whether the command asks for the hooks. They are then kept, and judged as a change."""
    commands = (" ".join(filter(None, each.words)) for each in part.invocations)
    return any(re.match(r"git[ -]lfs (install|update)", command) for command in commands)


def _is_new_git_folder(change: Change) -> bool:
    return change.before is None and is_folder(change.after) and change.role is PathRole.GIT


def _is_housekeeping(change: Change, blobs: Blobs) -> bool:
    before, after = change.before, change.after
    if _STORE.search(change.path):
        return before is None
    if change.role is PathRole.GIT and change.path.endswith("/config") and before and after:
        old, new = _settings(before, blobs), _settings(after, blobs)
        return old is not None and _FORMAT_VERSION not in old and new == old | {_FORMAT_VERSION}
    return installs_stock_hook(change.path, before, after)


def _settings(entry: Entry, blobs: Blobs) -> set[tuple[str, str]] | None:
    readable = entry.kind is Kind.FILE and entry.restorable
    return read_config(blobs.read(entry.content)) if readable else None


def _texts(hook: str) -> list[str]:
    """The hook's text in each release. They differ only in the complaint that LFS is missing."""
    anywhere = (
        f"the '{hook}' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks')"
    )
    complaints = (
        f'echo >&2 "\\n{_NOT_FOUND}.git/hooks/{hook}.\\n"',
        f"echo >&2 \"\\n{_NOT_FOUND}'.git/hooks/{hook}'.\\n\"",
        f'echo >&2 "\\n{_NOT_FOUND}{anywhere}.\\n"',
        f'printf >&2 "\\n%s\\n\\n" "{_NOT_FOUND}{anywhere}."',
    )
    return [
        f"#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || {{ {complaint}; exit 2; }}\n"
        f'git lfs {hook} "$@"\n'
        for complaint in complaints
    ]
