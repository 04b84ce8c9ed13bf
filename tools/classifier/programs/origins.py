"""Where a program, or the settings that steer it, come from.

A known read or test is `safe` by its name. These checks say when the name cannot be taken at its
word. The command is then code that we cannot read: it is rehearsed if it can be, and else it asks.
"""

import json
import os
import re
from pathlib import Path, PurePosixPath

from tools.classifier.programs.judgement import UNKNOWN, Circumstances
from tools.classifier.programs.tables import SYSTEM_TABLES, UNKNOWN_PROGRAM, ProgramMark, lookup
from tools.workspace.names import is_cache
from tools.workspace.paths import Zone

_MAX_PATH = 4_096
_LARGEST_MANIFEST = 1_000_000
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_PROGRAM_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
# A tool finds these by itself, so to name one gives it nothing that it would not have had.
_USUAL_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json|tsconfig(\.\w+)?\.json|(gnu)?makefile"
    r"|justfile|\.coveragerc|cargo\.toml|pom\.xml|\.golangci\.ya?ml|\.pre-commit-config\.yaml"
)


def is_confined(context: Circumstances) -> bool:
    """Only a sandbox gives a command a /tmp of its own."""
    return context.workspace_paths.private_tmp


def is_scratch(name: str, context: Circumstances) -> bool:
    """Whether a call that needed no approval could have written it: in /tmp, HOME or a cache."""
    if context.remote or UNKNOWN in name or len(name) > _MAX_PATH:
        return False
    place = context.workspace_paths.locate_for_command(name, context.cwd)
    if place.zone is Zone.WORKSPACE:
        return is_cache(place.name)
    is_device = place.name in ("/dev/null", "/dev/zero")
    return place.zone is Zone.PRIVATE and not is_device


def are_trusted_settings(value: str, program: str, context: Circumstances) -> bool:
    """In a sandbox, any of the project's files. Elsewhere, only those that the tool would find."""
    if value == "/dev/null" or context.remote:
        return True
    if UNKNOWN in value or value == "-" or re.search(r"[={]", value) or is_scratch(value, context):
        return False
    if is_confined(context):
        return True
    name, tool = value.removeprefix("./").lower(), re.escape(program.split()[0])
    own = rf"\.?{tool}(rc(\.\w+)?|(\.config)?\.\w+)?"
    return bool(_USUAL_SETTINGS.fullmatch(name) or re.fullmatch(own, name))


def is_what_its_name_says(path: str, context: Circumstances) -> bool:
    """Whether a program that is named by its path is the one that our tables describe."""
    named = PurePosixPath(path)
    if is_scratch(path, context) or (UNKNOWN in path and not context.remote):
        return False
    if ProgramMark.LAUNCHER in lookup(named.name)[1].marks and (
        is_confined(context) or context.remote
    ):
        return True
    owner, folder = ("", "", *named.parts[:-1])[-2:]
    if folder not in ("bin", "sbin", ".bin") or UNKNOWN in path or len(path) > _MAX_PATH:
        return False
    if named.parts[0] in ("/", "~") and folder != ".bin" and _is_on_the_host(path, context):
        return True
    in_packages = (owner == "node_modules" and folder == ".bin") or (
        folder == "bin" and (owner in ("vendor", "env", ".env") or "venv" in owner)
    )
    return in_packages and _is_a_package(context.cwd / os.path.expanduser(path), context)


def is_shadowed(name: str, context: Circumstances) -> bool:
    """Whether `uv run`, `npx` or an active environment would find another program of this name."""
    if is_confined(context) or context.remote or UNKNOWN in name or len(name) > 255:
        return False
    folders = {context.cwd, context.workspace_paths.root}
    found = (folder / below / name for folder in folders for below in _PROGRAM_FOLDERS)
    return any(os.path.lexists(path) and not _is_a_package(path, context) for path in found)


def is_local_module(name: str, context: Circumstances) -> bool:
    """`python -m` looks in the working folder before it looks among the installed packages."""
    top = name.partition(".")[0]
    endings = (".py", ".pyc", "/__init__.py", "/__main__.py")
    return not context.remote and any(os.path.lexists(context.cwd / (top + e)) for e in endings)


def is_package_script(name: str, context: Circumstances) -> bool:
    """`yarn eslint` runs the script of that name in package.json, if there is one."""
    path = context.cwd / "package.json"
    if is_confined(context) or context.remote or not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            script = json.loads(file.read(_LARGEST_MANIFEST))["scripts"][name]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False
    return bool(script != name)


def is_virtual_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def is_bare_repository(folder: Path) -> bool:
    """Git loads such a folder's `config`, which is an ordinary file of the workspace."""
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "refs")


def _is_on_the_host(path: str, context: Circumstances) -> bool:
    if context.remote:
        return True
    place = context.workspace_paths.locate_for_command(path, context.cwd)
    if place.zone is Zone.WORKSPACE:
        return False
    return is_confined(context) or not any(map(place.path.is_relative_to, _TEMPORARY))


def _is_a_package(path: Path, context: Circumstances) -> bool:
    """No package manager installs `cat` or `git`. Unconfined, we also look for its traces."""
    program = lookup(path.name)[1]
    if program.table in SYSTEM_TABLES or path.name == "git":
        return False
    if is_confined(context) or context.remote:
        return True
    owner = path.parent.parent
    if program is UNKNOWN_PROGRAM or not os.path.lexists(path):
        return False
    if not owner.is_relative_to(context.workspace_paths.root):
        return False
    if owner.name == "node_modules":  # npm and yarn make links, and pnpm keeps a list
        inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(owner))
        return (os.path.islink(path) and inside) or os.path.isfile(owner / ".modules.yaml")
    return is_virtual_environment(owner) or os.path.isfile(owner / "autoload.php")
