"""The sections of the survey: instructions, tests, git, files and manifests."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from tools.context import Context
from tools.core.text import head_and_tail, some, storable
from tools.core.tree import walk
from tools.git.settings import read_small_file
from tools.invoke import invoke
from tools.launch.toolchains import virtual_environment
from tools.registry import find_tool
from tools.survey.instructions import instructions_for_agents
from tools.survey.reading import read_unasked
from tools.workspace.ignored import ignored_folders

_MOST_NAMES = 120
_MANIFESTS = (
    *("pyproject.toml", "requirements.txt", "package.json", "Cargo.toml", "go.mod", "Gemfile"),
    *("pom.xml", "build.gradle", "composer.json", "Makefile"),
)
_TEST_COMMANDS = {
    "scripts/test": "scripts/test",
    "manage.py": "python manage.py test",
    "tox.ini": "tox",
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    ".rspec": "bundle exec rspec",
}
_GIT_STATE = "git status --short --branch | head -n 20; git log --oneline -n 5 2>/dev/null; true"


def survey(context: Context, *, may_run_git: bool) -> dict[str, str]:
    """The sections of the survey by their titles. Some may be empty."""
    names = _names(context)
    manifests = {name: text for name in _MANIFESTS if (text := read_unasked(context, name))}
    instructions, further_instructions = instructions_for_agents(context)
    return {
        **instructions,
        "Read-only folders that you can also read, by these paths": _mounts(context),
        "Tests are probably run with": ", ".join(_test_commands(context, names, manifests)),
        "Git": _git_state(context, may_run_git),
        "Files": _tree(names),
        **{name: head_and_tail(text, 1200) for name, text in list(manifests.items())[:3]},
        **further_instructions,
    }


def _names(context: Context) -> list[str]:
    ignored = ignored_folders(context.root)
    found = walk(context.root, prune=lambda name: name.count("/") >= 2 or ignored(name))
    return [f"{name}/" if entry.is_dir(follow_symlinks=False) else name for name, entry in found]


def _tree(names: list[str]) -> str:
    shown = sorted(sorted(names, key=lambda name: (name[:-1].count("/"), name))[:_MOST_NAMES])
    if len(names) > len(shown):
        shown.append(f"({len(names) - len(shown):,} more)")
    return "\n".join(shown) or "The workspace is empty."


def _mounts(context: Context) -> str:
    lines = []
    for mount in context.workspace_paths.mounts:
        with suppress(OSError):
            names = sorted(os.listdir(mount)) if mount.is_dir() else []
            lines.append(f"{mount}, which holds {some(names, 20)}" if names else str(mount))
    return "\n".join(lines)


def _test_commands(context: Context, names: list[str], manifests: dict[str, str]) -> Iterator[str]:
    yield from (command for name, command in _TEST_COMMANDS.items() if name in names)
    if "\ntest:" in "\n" + manifests.get("Makefile", ""):
        yield "make test"
    with suppress(ValueError, TypeError, KeyError):
        if json.loads(manifests["package.json"])["scripts"]["test"]:
            yield "npm test"
    files = [name.rpartition("/")[2] for name in names]
    # A package under src/ is found only if it is installed, as it may be in a virtual environment.
    has_src = any(re.fullmatch(r"src/[^/]+/__init__\.py", name) for name in names)
    setting = "PYTHONPATH=src " if has_src and not virtual_environment(context.root) else ""
    if {"pytest.ini", "conftest.py"} & set(files) or "pytest" in "".join(manifests.values()):
        yield f"{setting}pytest"
    elif "manage.py" not in names and any(
        f.startswith("test") and f.endswith(".py") for f in files
    ):
        yield f"{setting}python3 -m unittest"


def _git_state(context: Context, may_run_git: bool) -> str:
    repository = context.workspace_paths.repository
    if repository is None:
        return "This is not a git repository."
    if may_run_git and context.sandbox.works:
        # Git runs programs that the repository's config names, so this is a rehearsal.
        context.proposing = True
        arguments = {"command": _GIT_STATE, "timeout": 20}
        state = invoke(find_tool("shell"), arguments, context).output[:3000]
    else:
        head = read_small_file(repository.git_dir / "HEAD").decode(errors="replace")
        branch = re.fullmatch(r"ref: refs/heads/(\S{1,200})\s*", head)
        state = f"On the branch {context.redactor.redact(branch[1])}" if branch else "On no branch"
    if not repository.prefix:
        return state
    return (
        f"The workspace is the folder {storable(repository.prefix)} of a larger repository. Git "
        f"works here, but cannot change the files outside this folder.\n{state}"
    )
