"""Predicates that a table's row names as `@name`, for what a pattern cannot say."""

import os
from collections.abc import Callable
from urllib.parse import urlsplit

from tools.git_config import runs_program
from tools.shell.classifier import variables
from tools.shell.classifier.arguments import Arguments
from tools.shell.classifier.effect import UNKNOWN, Context

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1", "0.0.0.0"})
_REROUTING = frozenset({"-x", "--proxy", "--resolve", "--connect-to", "--unix-socket", "--url"})
_SOURCE_SUFFIXES = frozenset(
    {
        *("py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "css", "scss"),
        *("html", "json", "yaml", "yml", "toml", "ini", "cfg", "lock", "md", "rst", "txt", "csv"),
        *("sql", "sh", "go", "mod", "sum", "rs", "rb", "php", "java", "kt", "swift", "c", "h"),
        *("cc", "cpp", "cs", "ex", "exs", "tf", "xml"),
    }
)


def _own_server(arguments: Arguments, context: Context) -> bool:
    """Each sandboxed call has its own loopback, so only the line's own server can answer."""
    if not context.own_processes or any(o.name in _REROUTING for o in arguments.options):
        return False
    return bool(arguments.operands) and all(map(_is_loopback, arguments.values))


def _is_loopback(address: str) -> bool:
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname in _LOOPBACK
    except ValueError:
        return False


def _names_path(arguments: Arguments, context: Context) -> bool:
    """Whether `git checkout X` means a file rather than a branch."""
    return any(
        value.endswith("/")
        or any(wildcard in value for wildcard in "*?[")
        or value.startswith((".", ":"))
        or ("." in value and value.rpartition(".")[2] in _SOURCE_SUFFIXES)
        or os.path.lexists(context.cwd / value)
        for value in arguments.values
    )


def _sets_program(arguments: Arguments, _: Context) -> bool:
    values = arguments.values[1:] if arguments.values[:1] == ["set"] else arguments.values
    return len(values) > 1 and (UNKNOWN in values[0] or runs_program(values[0], values[1]))


CONDITIONS: dict[str, Callable[[Arguments, Context], bool]] = {
    "own-server": _own_server,
    "own-processes": lambda _, context: context.own_processes,
    "names-path": _names_path,
    "sets-program": _sets_program,
    "no-command": lambda arguments, _: all(map(variables.split_assignment, arguments.values)),
    "secret-variable": lambda arguments, _: any(
        UNKNOWN in value or variables.is_secret_when_printed(value) for value in arguments.values
    ),
}
