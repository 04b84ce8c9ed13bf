"""Finding the interpreters and compilers that a project uses in its owner's terminal."""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from glob import glob
from pathlib import Path

from tools.core.errors import ToolError
from tools.launch.linked_programs import started_from
from tools.workspace.paths import SYSTEM_FOLDERS, WorkspacePaths

_MANAGER_MARKS = ("shims", "versions", "installs")
_PREFIX_MARKS = (*_MANAGER_MARKS, "lib", "libexec", "pkg/tool")
# Programs that are kept apart from the folder on PATH that starts them.
_IN_HOME = (
    *(".rustup", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/mise"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/virtualenvs"),
    *(".cache/pypoetry/virtualenvs", ".cache/ms-playwright", ".volta/tools", ".tool-versions"),
)
# Downloaded packages that builds read from the home folder.
PACKAGE_STORES = (".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository")
_SEARCHING = threading.Lock()


def search_path() -> list[Path]:
    return list(_folders_in(os.environ.get("PATH", os.defpath)))


@lru_cache(maxsize=8)
def _folders_in(variable: str) -> tuple[Path, ...]:
    entries = dict.fromkeys(map(Path, variable.split(os.pathsep)))
    return tuple(entry for entry in entries if entry.is_absolute())


def virtual_environment(root: Path) -> Path | None:
    candidates = (root / name for name in (".venv", "venv"))
    return next((path for path in candidates if os.path.isfile(path / "pyvenv.cfg")), None)


def toolchains(workspace_paths: WorkspacePaths) -> list[Path]:
    """Folders to bind read-only. Each is a toolchain's own, so nothing else becomes visible."""
    # A toolchain that is installed while Helix runs is noticed within a minute.
    minute = int(time.monotonic() / 60)
    # The search takes a while, so it is made once for all drafts of a workspace.
    original = replace(workspace_paths, root=workspace_paths.seen_at, origin=None)
    with _SEARCHING:
        shared = _of_the_host(original, tuple(search_path()), minute)
    own = _exposable(_base_interpreters(workspace_paths.root), workspace_paths)
    return outermost([path for path in shared + own if os.path.exists(path)])


def named_program(
    command: Sequence[str], workspace_paths: WorkspacePaths
) -> tuple[list[str], tuple[Path, ...]]:
    """Find an admin's command. Return it with the paths that it needs. Raises ToolError."""
    program, *arguments = command
    if not (found := shutil.which(program)):
        raise ToolError(f"there is no program {program}.")
    named = [Path(word) for word in arguments if os.path.isabs(word)]
    shown = (
        *installation_of(os.path.abspath(found), workspace_paths),
        *(path for path in named if may_expose(path, workspace_paths)),
    )
    return [os.path.abspath(found), *arguments], shown


def installation_of(program: str, workspace_paths: WorkspacePaths) -> list[Path]:
    """What has to be visible for a program that an admin has named by its path."""
    path = Path(program)
    prefixes = [_prefix(path.parent), _prefix(path.resolve().parent)]
    bases = bases_of(path.parent / "python")
    return outermost(_exposable([path, *prefixes, *bases], workspace_paths))


@lru_cache(maxsize=32)
def _of_the_host(
    workspace_paths: WorkspacePaths, entries: tuple[Path, ...], _minute: int
) -> list[Path]:
    in_home = (Path.home() / name for name in _IN_HOME)
    folders = {os.path.realpath(entry): entry for entry in entries}.values()
    elsewhere = {
        _installation(program)
        for folder in folders
        for program in started_from(folder, workspace_paths.root)
        if not program.is_relative_to("/etc") and not workspace_paths.is_secret(str(program))
    }
    return outermost(_exposable([*map(_prefix, entries), *in_home, *elsewhere], workspace_paths))


def _installation(program: Path) -> Path:
    """What a program that is not on PATH itself needs. Its folder may hold anything else."""
    for folder in reversed(program.parents):
        if folder.parent == Path("/opt") or folder.match("lib/node_modules"):
            return folder
    prefix = _prefix(program.parent)
    return program if prefix == program.parent else prefix


def _exposable(paths: Iterable[Path], workspace_paths: WorkspacePaths) -> list[Path]:
    both = {form for path in paths for form in (path, Path(os.path.realpath(path)))}
    return [path for path in both if may_expose(path, workspace_paths)]


def may_expose(path: Path, workspace_paths: WorkspacePaths) -> bool:
    """Whether a path exists, is not visible anyway, and holds no home or data folder."""
    visible = (*SYSTEM_FOLDERS, workspace_paths.seen_at, workspace_paths.helix_home)
    private = (
        Path.home(),
        workspace_paths.helix_home,
        workspace_paths.seen_at,
        Path("/tmp"),
        Path("/etc"),
    )
    return (
        os.path.exists(path)
        and not any(path.is_relative_to(folder) for folder in visible)
        and not any(folder.is_relative_to(path) for folder in private)
    )


def outermost(paths: list[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not (kept and path.parts[: len(kept[-1].parts)] == kept[-1].parts):
            kept.append(path)
    return kept


def _prefix(entry: Path) -> Path:
    """`~/.pyenv` for `~/.pyenv/shims`, but only `~/bin` for `~/bin`."""
    parent = entry.parent
    if entry.name not in ("bin", "shims") or parent in (
        Path("/"),
        Path.home(),
        Path.home() / ".local",
    ):
        return entry
    # A checkout is someone's project, unless it is a version manager's.
    marks = _MANAGER_MARKS if os.path.exists(parent / ".git") else _PREFIX_MARKS
    return parent if any(os.path.isdir(parent / mark) for mark in marks) else entry


def _base_interpreters(root: Path) -> Iterator[Path]:
    """The installations behind the project's virtual environments.

    An agent can write these links, so only what really is a Python installation counts.
    """
    for name in glob("*/", root_dir=root, include_hidden=True):
        for folder in (f"{root}/{name}", f"{root}/{name}.venv"):
            if os.access(f"{folder}/pyvenv.cfg", os.F_OK):
                yield from bases_of(Path(folder, "bin/python"))


def bases_of(link: Path) -> Iterator[Path]:
    """The Python installations that a virtual environment's `bin/python` leads to."""
    for _ in range(8):
        if not link.is_symlink():
            break
        link = Path(os.path.normpath(link.parent / os.readlink(link)))
        prefix = link.parent.parent
        if link.parent.name == "bin" and any(prefix.glob("lib/python3*/os.py")):
            yield prefix
