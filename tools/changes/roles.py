"""Telling caches, build output and git's internals from a project's own files."""

import os
import re
from pathlib import Path

from tools.changes import lfs
from tools.changes.model import NOT_OWN, Entry, Kind, PathRole, is_folder
from tools.context import Context
from tools.core.blobs import Blobs
from tools.git import repository
from tools.git.names import GIT_DIR
from tools.git.risky_settings import runs_program
from tools.git.settings import read_config
from tools.workspace.names import REPORT_FILE, REPORT_FOLDERS, is_cache

_BUILT = re.compile(r"(^|/)([^/]+\.egg-info(/.*)?|[^/]+\.(o|class|tsbuildinfo))\Z", re.DOTALL)
# Anyone can give a folder one of these names, so its place has to fit as well.
_OUTPUT_FOLDER = re.compile(
    r"(^|/)(build|_build|dist|target|out|coverage|test-results|\.next|\.nuxt|\.svelte-kit"
    rf"|{REPORT_FOLDERS})(/|\Z)"
)
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "Makefile", "CMakeLists.txt", "go.mod", "mix.exs"),
)
# What Python, a shell or a build tool would pick up by its name or place, even among build output.
_LOADED_UNASKED = re.compile(
    r"""(^|/)(
        [^/]+\.(py[ciwz]?|pth|sh|bash|zsh|mk|go|rb|tf|tfvars|egg-info/.*|dist-info/.*)
      | __(init|main)__\.[^/]+ | (GNU)?makefile | (AGENTS|CLAUDE)\.md
      | \.(env[^/]*|npmrc|gitattributes) | (\.vscode|\.github|\.cargo)/.*
    )\Z""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages)/")
_GIT = re.compile(r"(^|/)\.git(/|$)", re.IGNORECASE)
_HOOK = re.compile(GIT_DIR + r"(hooks(/.*)?|commondir)$(?<!\.sample)", re.IGNORECASE | re.DOTALL)
_CONFIG = re.compile(GIT_DIR + r"config(\.worktree)?$", re.IGNORECASE | re.DOTALL)


def is_loaded_unasked(name: str) -> bool:
    return bool(_LOADED_UNASKED.search(name))


def is_disposable(name: str, root: Path) -> bool:
    """Whether a path is a cache. Whatever its name, a file that someone committed is not."""
    return is_cache(name) and not repository.is_tracked(root, name)


def role_of(name: str, before: Entry | None, after: Entry | None, context: Context) -> PathRole:
    """The role of a changed path that is not a cache."""
    root, blobs = context.root, context.blobs
    if _GIT.search(name) or _is_in_outer_repository(name, context):
        return PathRole.HOOK if _makes_git_run_code(name, before, after, blobs) else PathRole.GIT
    if not is_output(name, context):
        return PathRole.SOURCE
    # Whatever its name, a file that someone committed is the project's own.
    committed = before is not None and not is_folder(before) and repository.is_tracked(root, name)
    return PathRole.SOURCE if committed else PathRole.BUILD


def is_output(name: str, context: Context) -> bool:
    """Whether a path is that of a report or of build output, unless git tracks it."""
    if _INSTALLED.search(name):
        return False
    if REPORT_FILE.search(name) or _BUILT.search(name):
        return True
    found = _OUTPUT_FOLDER.search(name)
    if found is None or repository.tracks_files_in(context.root, name[: found.end(2)]):
        return False
    project = name[: found.start()]
    if not project and found[2] not in ("target", "out"):
        return True
    # The run cannot turn a folder into build output by writing a manifest beside it.
    manifests = (os.path.join(project, manifest) for manifest in _MANIFESTS)
    return any(
        context.created.get(m, NOT_OWN) == NOT_OWN and os.path.exists(context.root / m)
        for m in manifests
    )


def _is_in_outer_repository(name: str, context: Context) -> bool:
    outer = context.workspace_paths.outer_repository if os.path.isabs(name) else None
    return outer is not None and Path(name).is_relative_to(outer.common_dir)


def _makes_git_run_code(name: str, before: Entry | None, after: Entry | None, blobs: Blobs) -> bool:
    if is_folder(after) or (after is None and is_folder(before)):
        return False
    if lfs.installs_stock_hook(name, before, after):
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
    return read_config(blobs.read(entry.content)) if readable else None
