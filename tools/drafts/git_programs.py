"""Noticing that a draft's git would run other programs than when it was copied.

Change sets cannot tell: an install or a background process writes into `.git` with no record.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence

from tools.core.tree import replace_file, walk
from tools.drafts.folder import DraftFolder, StartOfRepository
from tools.git.risky_settings import runs_program
from tools.git.settings import read_config, read_small_file

_FILE = "git-programs.json"


def note(draft: DraftFolder, repositories: Sequence[StartOfRepository]) -> None:
    replace_file(draft.path / _FILE, json.dumps(dict(_now(draft, repositories))).encode())


def changed(draft: DraftFolder) -> dict[str, str]:
    """Return the hooks and config files that differ, each with a hash of what it now runs."""
    then = json.loads((draft.path / _FILE).read_bytes())
    now = dict(_now(draft, draft.start.repositories))
    return {
        name: now.get(name, "") for name in sorted(then | now) if then.get(name) != now.get(name)
    }


def _now(
    draft: DraftFolder, repositories: Sequence[StartOfRepository]
) -> Iterator[tuple[str, str]]:
    for folder in {"", *(repository.folder for repository in repositories)}:
        git_dir = os.path.join(folder, ".git")
        hooks = (name for name, _ in walk(draft.tree, f"{git_dir}/hooks"))
        pointers = (git_dir, f"{git_dir}/commondir", f"{git_dir}/hooks")
        for name in (*pointers, *(name for name in hooks if not name.endswith(".sample"))):
            path = draft.tree / name
            if path.is_symlink() or path.is_file():
                target = os.readlink(path) if path.is_symlink() else ""
                yield name, _hash([target, read_small_file(path), os.access(path, os.X_OK)])
        for name in (f"{git_dir}/config", f"{git_dir}/config.worktree"):
            data = read_small_file(draft.tree / name)
            pairs = read_config(data)
            risky = data if pairs is None else sorted(pair for pair in pairs if runs_program(*pair))
            if risky:
                yield name, _hash(risky)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
