"""Predicates that a table's row names as `@name`, for what a pattern cannot say."""

import os
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from tools.classifier.programs import intent, origins, paths, variables
from tools.classifier.programs.arguments import Arguments
from tools.classifier.programs.judgement import UNKNOWN, Circumstances
from tools.git.risky_settings import runs_program

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1", "0.0.0.0"})
_REROUTING = frozenset({"-x", "--proxy", "--resolve", "--connect-to", "--unix-socket", "--url"})
_FORCES_PUSH = re.compile(r"remote\..*\.(mirror|push=[+:])", re.IGNORECASE)
_PICKS_TESTS = re.compile(
    r"(?!\w*(SHELL|MAKE|CMD|COMMAND|RUNNER))"
    r"(\w*(ARGS?|OPTS|FLAGS|FILES?|FILTER|PKGS?|ENV|DIR)|TESTS?(_\w+)?|SPEC|NAME|VERBOSE|[A-Z])"
    r"=(?![/~])(?!.* [/~])[\w ./:=,-]*|\w+=\d*",
    re.IGNORECASE,
)
_SOURCE_SUFFIXES = frozenset(
    {
        *("py", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "css", "scss"),
        *("html", "json", "yaml", "yml", "toml", "ini", "cfg", "lock", "md", "rst", "txt", "csv"),
        *("sql", "sh", "go", "mod", "sum", "rs", "rb", "php", "java", "kt", "swift", "c", "h"),
        *("cc", "cpp", "cs", "ex", "exs", "tf", "xml"),
    }
)


def _own_server(arguments: Arguments, context: Circumstances) -> bool:
    """Each sandboxed call has its own loopback, unless it has the host's network."""
    if not (context.own_processes or context.has_servers) or context.online:
        return False
    if any(o.name in _REROUTING for o in arguments.options):
        return False
    return bool(arguments.operands) and all(map(_is_loopback, arguments.values))


def _is_loopback(address: str) -> bool:
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname in _LOOPBACK
    except ValueError:
        return False


def _names_path(arguments: Arguments, context: Circumstances) -> bool:
    """Whether `git checkout X` means a file rather than a branch."""
    return any(
        value.endswith("/")
        or any(wildcard in value for wildcard in "*?[")
        or value.startswith((".", ":"))
        or ("." in value and value.rpartition(".")[2] in _SOURCE_SUFFIXES)
        or os.path.lexists(context.cwd / value)
        for value in arguments.values
    )


def _sets_program(arguments: Arguments, _: Circumstances) -> bool:
    values = arguments.values[1:] if arguments.values[:1] == ["set"] else arguments.values
    return len(values) > 1 and (UNKNOWN in values[0] or runs_program(values[0], values[1]))


def _system_target(arguments: Arguments, _: Circumstances) -> bool:
    """Whether the last operand is `host:path`, with a path that holds that machine's own files."""
    return paths.is_system_path("".join(arguments.values[-1:]).partition(":")[2])


def _help_word(arguments: Arguments, _: Circumstances) -> bool:
    """`aws s3 rm help`. In a longer command, `help` may be the name of something."""
    return (
        not arguments.options and len(arguments.values) <= 3 and arguments.values[-1:] == ["help"]
    )


def _activates(arguments: Arguments, context: Circumstances) -> bool:
    """Whether `source X/bin/activate` is given a virtual environment's own script."""
    script = "".join(arguments.values[:1])
    if origins.is_confined(context) or context.remote:
        return not origins.is_scratch(script, context)
    return origins.is_virtual_environment((context.cwd / script).parent.parent)


def _plain_variables(arguments: Arguments, _: Circumstances) -> bool:
    """`make test ARGS="-k login"` picks tests, but `make test PYTEST=rm` changes what runs."""
    return all(_PICKS_TESTS.fullmatch(value) for value in arguments.values if "=" in value)


def _forcing_setting(arguments: Arguments, _: Circumstances) -> bool:
    """`git -c remote.origin.mirror=true push` forces and deletes, as `--mirror` does."""
    settings = (option.value or "" for option in arguments.leading if option.name == "-c")
    return any(map(_FORCES_PUSH.match, settings))


CONDITIONS: dict[str, Callable[[Arguments, Circumstances], bool]] = {
    "help": lambda arguments, _: arguments.asks_for_help,
    "help-word": _help_word,
    "dry-run": lambda arguments, _: arguments.is_dry_run,
    "reading-verb": lambda arguments, _: intent.names_a_read(arguments),
    "system-target": _system_target,
    "activates": _activates,
    "plain-variables": _plain_variables,
    "forcing-setting": _forcing_setting,
    "private-basetemp": lambda arguments, context: all(
        paths.is_private(folder, context) for folder in arguments.values_of("--basetemp")
    ),
    "own-server": _own_server,
    "own-processes": lambda _, context: context.own_processes,
    "names-path": _names_path,
    "sets-program": _sets_program,
    "no-command": lambda arguments, _: all(map(variables.split_assignment, arguments.values)),
    "secret-variable": lambda arguments, _: any(
        UNKNOWN in value or variables.is_secret_when_printed(value) for value in arguments.values
    ),
}
