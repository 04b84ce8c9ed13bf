"""Telling an install from other uses of the network. An install reaches the package sources."""

import re

from tools.classifier.reading import Part
from tools.core.risk import Risk

_PACKAGE_MANAGERS = re.compile(
    r"pip[\d.]*|pip-compile|pip-sync|pipx|pipenv|uvx?|poetry|pdm|hatch|rye|tox|nox|ensurepip"
    r"|np[mx]|pnp[mx]|yarn|bunx?|corepack|cargo|go|mvnw?|gem|bundler?|pre-commit"
)
# With these, a package manager sends something to a registry, or acts on an account there.
_NOT_AN_INSTALL = re.compile(
    r"(un)?publish|upload|push|deploy(:.*)?|release(:.*)?|yank|deprecate|log(in|out)|sign(in|out)"
    r"|add-?user|owner|access|token|team|org|dist-tags?|star|profile|hook"
)
_BEFORE_PACKAGES = frozenset({"install", "i", "add", "get", "download", "update", "upgrade"})
_TASK_RUNNERS = frozenset({"make", "just", "task"})
_INSTALLING_TASK = re.compile(r"install([:_-].*)?|deps|bootstrap")


def is_install(part: Part) -> bool:
    """Whether it may download packages, if it has the network. `cargo build` does, for example."""
    if part.risk > Risk.EXTERNAL or not part.is_known:
        return False
    if any(_acts_on_a_registry(each.words) for each in part.invocations):
        return False
    return any(_installs(each.words) for each in part.invocations)


def _acts_on_a_registry(words: tuple[str | None, ...]) -> bool:
    program, *operands = (word or "" for word in words)
    takes_many_verbs = program in _TASK_RUNNERS or program.startswith("mvn")
    if operands and operands[0] in _BEFORE_PACKAGES and not takes_many_verbs:
        return False  # a package may be named `upload`
    return any(map(_NOT_AN_INSTALL.fullmatch, operands))


def _installs(words: tuple[str | None, ...]) -> bool:
    program, *operands = (word or "" for word in words)
    if program in _TASK_RUNNERS:
        return any(map(_INSTALLING_TASK.fullmatch, operands))
    return bool(_PACKAGE_MANAGERS.fullmatch(program))
