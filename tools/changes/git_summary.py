"""The sentences that name the commits, branches and tags in a change set."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from tools.changes.model import ChangeSet, Entry, Kind, PathRole, is_folder
from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.isolation import isolated
from tools.core.text import count, shorten, storable
from tools.git import summary
from tools.git.names import as_record
from tools.git.records import Records, Sides

_MOST_SENTENCES = 30
_MOST_REPOSITORIES = 10
_LONGEST_SENTENCE = 200
_SECONDS_FOR_EACH = 3
_SUBMODULE = re.compile(r"(?:^|/)\.git/(?:worktrees/[^/]+/)?modules/")


def of(changes: ChangeSet, context: Context) -> list[str]:
    """Such as "New commit 1a2b3c4 on main: Fix rounding". The change set need not be applied."""

    def content(entry: Entry | None) -> Path | None:
        readable = entry and entry.kind is Kind.FILE and entry.restorable
        return context.blobs.path(entry.content) if entry and readable else None

    changed = {
        change.path: Sides(content(change.before), content(change.after))
        for change in changes.changes
        if change.role in (PathRole.GIT, PathRole.HOOK)
        if not is_folder(change.after or change.before)
    }
    return of_files(changed, context)


def of_files(changed: Mapping[str, Sides], context: Context) -> list[str]:
    """`changed` has the paths as a change set names them."""
    repositories: dict[str, dict[str, Sides]] = defaultdict(dict)
    for path, sides in changed.items():
        if found := as_record(path):
            repositories[found[0]][found[1]] = sides
    said = []
    for folder in sorted(repositories, key=len)[:_MOST_REPOSITORIES]:
        records = Records(context.root / folder, repositories[folder])
        try:
            sentences = isolated(partial(summary.sentences, records), _SECONDS_FOR_EACH)
        except (TooComplex, OSError):
            sentences = ["Changed more of git's records than can be listed"]
        place = _place(folder, context)
        said += [f"In {place}: {sentence}" if place else sentence for sentence in sentences]
    shown = [
        shorten(storable(context.redactor.redact(sentence)), _LONGEST_SENTENCE)
        for sentence in said[:_MOST_SENTENCES]
    ]
    if len(said) > len(shown):
        shown.append(f"{count(len(said) - len(shown), 'more change')} in git")
    return shown


def _place(git_folder: str, context: Context) -> str:
    """The name of a submodule, or of a repository within the workspace. Empty for its own."""
    own = context.workspace_paths.repository
    if git_folder == ".git" or (own and context.root / git_folder == own.common_dir):
        return ""
    *outer, name = _SUBMODULE.split(git_folder)
    return name if outer else os.path.dirname(git_folder)
