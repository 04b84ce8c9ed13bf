"""Telling caches, build output and git's internals from a project's own files."""

import os
import re
from pathlib import Path

from tools import git
from tools.blobs import Blobs
from tools.changes.model import Entry, Kind, Role, is_folder
from tools.git_config import runs_program

_CACHE = re.compile(
    r"""(^|/)(
        __pycache__(/[^/]+\.pyc(\.\d+)?)?
      | (\.(pytest|mypy|ruff|import_linter|parcel|sass)[_-]cache | \.hypothesis | \.turbo | \.gradle
         | node_modules/\.(cache|vite|vite-temp|vitest|tmp))(/.*)?
      | \.(eslint|stylelint|prettier)cache | \.phpunit\.result\.cache | [^/]+\.tsbuildinfo
    )$""",
    re.VERBOSE | re.DOTALL,
)
_REPORT = re.compile(
    r"""(^|/)(
        (htmlcov | \.nyc_output | playwright-report)(/.*)?
      | \.coverage(\.[^/]+)? | coverage\.(xml|json|out|lcov) | lcov\.info
      | (junit|test-results|test-report)[^/]*\.xml
    )$""",
    re.VERBOSE | re.DOTALL,
)
_BUILT = re.compile(
    r"(^|/)((\.next|\.nuxt|\.svelte-kit|[^/]+\.egg-info)(/.*)?|[^/]+\.(o|class|pyc))$", re.DOTALL
)
# People give these names to folders of their own too, so the place has to fit as well.
_OUTPUT_FOLDER = re.compile(r"(^|/)(build|_build|dist|target|out|coverage|test-results)(/|$)")
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "Makefile", "CMakeLists.txt", "go.mod", "mix.exs"),
)
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages)/")
_GIT = re.compile(r"(^|/)\.git(/|$)", re.IGNORECASE)
_GIT_DIR = r"(^|/)\.git/((modules|worktrees)/.+/)?"
_HOOK = re.compile(_GIT_DIR + r"(hooks(/.*)?|commondir)$(?<!\.sample)", re.IGNORECASE | re.DOTALL)
_CONFIG = re.compile(_GIT_DIR + r"config(\.worktree)?$", re.IGNORECASE | re.DOTALL)
GIT_INDEX = re.compile(_GIT_DIR + "index$")
GIT_OBJECT = re.compile(_GIT_DIR + "objects/")


def is_cache(name: str) -> bool:
    return bool(_CACHE.search(name))


def is_report(name: str) -> bool:
    return bool(_REPORT.search(name))


def role_of(name: str, before: Entry | None, after: Entry | None, root: Path, blobs: Blobs) -> Role:
    if _GIT.search(name):
        return Role.HOOK if _makes_git_run_code(name, before, after, blobs) else Role.GIT
    if is_cache(name) and not (after and after.kind is Kind.LINK):
        role = Role.CACHE
    elif _is_output(name, root) and not _INSTALLED.search(name):
        role = Role.BUILD
    else:
        return Role.SOURCE
    # Whatever its name, a file that someone committed is the project's own.
    committed = before is not None and not is_folder(before) and git.is_tracked(root, name)
    return Role.SOURCE if committed else role


def _is_output(name: str, root: Path) -> bool:
    if is_report(name) or _BUILT.search(name):
        return True
    found = _OUTPUT_FOLDER.search(name)
    if found is None:
        return False
    project = name[: found.start()]
    usual = not project and found[2] not in ("target", "out")
    return usual or any(os.path.exists(root / project / manifest) for manifest in _MANIFESTS)


def _makes_git_run_code(name: str, before: Entry | None, after: Entry | None, blobs: Blobs) -> bool:
    if is_folder(after) or (after is None and is_folder(before)):
        return False
    if _HOOK.search(name) or (after and name.lower().endswith(".git")):
        return True
    if after is None or not _CONFIG.search(name):
        return False
    new = _settings(after, blobs)
    old = _settings(before, blobs) if before else None
    return new is None or any(runs_program(key, value) for key, value in new - (old or set()))


def _settings(entry: Entry, blobs: Blobs) -> set[tuple[str, str]] | None:
    readable = entry.kind is Kind.FILE and entry.restorable
    return git.read_config(blobs.read(entry.content)) if readable else None
