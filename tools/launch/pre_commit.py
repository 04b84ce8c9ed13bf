"""Lending a command the hooks that the owner's pre-commit has installed.

pre-commit would otherwise install them again, which needs the network. The hooks are read-only, and
the rest of its store is new for each command, so one command cannot change what the next one runs.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from glob import escape, glob
from pathlib import Path

from tools.context import Context
from tools.core.tree import remove
from tools.git.location import Repository
from tools.git.settings import read_small_file
from tools.launch.mounts import View
from tools.launch.toolchains import bases_of, may_expose
from tools.sandbox.base import Bind

_USUAL_STORE = ".cache/pre-commit"
_INSTALLED_BY = re.compile(rb"^INSTALL_PYTHON='?(/[^\n'\0]+)", re.MULTILINE)

_Row = tuple[str, str, str]  # a repository of hooks, its version, and its folder in the store


def set_up(context: Context, view: View, variables: dict[str, str]) -> tuple[View, dict[str, str]]:
    """Gives the command's view and its variables, with what pre-commit needs."""
    repository = context.repository
    config = _config(repository, context.root) if repository else ""
    if not repository or not config:
        return view, variables
    store = _store()
    rows = _installed(store, config) if _is_wanted(store, context, view, variables) else []
    pythons = [Path(p) for *_, folder in rows for p in glob(f"{escape(folder)}/py_env*/bin/python")]
    programs = [*_own_installation(repository), *(base for p in pythons for base in bases_of(p))]
    shown = [path for path in programs if may_expose(path, context.workspace_paths)]
    view = replace(view, settings=(*view.settings, *shown))
    if not rows:
        return view, variables
    hooks = (Bind.in_place(Path(folder)) for *_, folder in rows)
    lent = (Bind(_new_store(rows, context), store, writable=True), *hooks)
    return replace(view, lent=(*view.lent, *lent)), variables | {"PRE_COMMIT_HOME": str(store)}


def _config(repository: Repository, root: Path) -> str:
    files = (folder / ".pre-commit-config.yaml" for folder in {repository.top, root})
    return b"".join(map(read_small_file, files)).decode(errors="replace")


def _store() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.path.realpath(os.environ.get("PRE_COMMIT_HOME") or caches / "pre-commit"))


def _is_wanted(store: Path, context: Context, view: View, variables: dict[str, str]) -> bool:
    """A run can install other hooks with the network, and then goes on with a store of its own."""
    has_its_own = glob("repo*", root_dir=context.scratch / "home" / _USUAL_STORE)
    may_install = view.network and not view.runs_git
    if has_its_own or may_install or "PRE_COMMIT_HOME" in variables:
        return False
    return may_expose(store, context.workspace_paths)


def _installed(store: Path, config: str) -> list[_Row]:
    """Those that the project's config names. The store also holds other projects' hooks."""
    try:
        with closing(
            sqlite3.connect(f"{(store / 'db.db').as_uri()}?mode=ro", uri=True)
        ) as database:
            rows = database.execute("SELECT repo, ref, path FROM repos").fetchall()
    except sqlite3.Error:
        return []
    words = set(re.findall(r"""[^\s"',{}]+""", config))
    return [
        (name, version, folder)
        for name, version, folder in rows
        # A name is an address, or "local". A colon and further dependencies may follow.
        if any(f"{name}:".startswith(f"{word}:") for word in words)
        if version in words or name.partition(":")[0] == "local"
        if Path(folder).parent == store and os.path.isdir(folder)
    ]


def _new_store(rows: list[_Row], context: Context) -> Path:
    folder = context.scratch / "pre-commit"
    remove(folder)
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "db.db")) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE repos (repo, ref, path, PRIMARY KEY (repo, ref))")
        database.execute("CREATE TABLE configs (path PRIMARY KEY)")
        database.executemany("INSERT INTO repos VALUES (?, ?, ?)", rows)
    return folder


def _own_installation(repository: Repository) -> Iterator[Path]:
    """The environment that the hook starts pre-commit from, if it really holds pre-commit."""
    for hook in ("pre-commit", "commit-msg", "pre-push"):
        if found := _INSTALLED_BY.search(read_small_file(repository.common_dir / "hooks" / hook)):
            python = Path(os.path.normpath(os.fsdecode(found[1])))
            if any(python.parent.parent.glob("lib/python3*/site-packages/pre_commit")):
                yield from (python.parent.parent, *bases_of(python))
