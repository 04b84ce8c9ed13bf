"""What turns a known read, test or formatter into something else: its options and its folder.

The tables give the options that are a program's own. The long options below mean much the same in
every program, so they count wherever a table has not said otherwise.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from tools.classifier.programs import origins, paths
from tools.classifier.programs.arguments import Arguments, Option
from tools.classifier.programs.judgement import Circumstances, Judgement, code, combine
from tools.classifier.programs.tables import DIALECTS, SYSTEM_TABLES, ArgumentRole, Row
from tools.classifier.reading import Nature
from tools.core.risk import Risk

HARMLESS = frozenset({Nature.READ, Nature.TEST, Nature.FORMAT})

_LOADS_CODE = re.compile(
    r"--(?!no-|skip-|disable-|ignore-|list-|show-|print-)("
    r"([a-z-]+-)?(plugins?|hook|command|cmd|program|executable|pager|viewer|shell|runner|wrapper)"
    r"|plugins?-(dir|path|search-dir)|require|import|preload|(experimental-)?loader|exec|eval"
    r"|rulesdir|custom-(formatter|syntax|rules)|load-extension|post-renderer|enable-(exec|helm)"
    r"|node-options|init-script|pythonpath|tool|extract-with)"
)
_NAMES_SETTINGS = re.compile(
    r"--(?!no-|show-|print-|dump-|list-|verify-|warn-)("
    r"([a-z]+-)?(config|configuration|settings)(-?(file|path|dir))?|[a-z]*rc(-?file)?(?<!src)"
    r"|(options|flags|defaults|defaults-extra|autoload|build)-file|bootstrap|manifest-path)"
)
_WRITES_FILE = re.compile(
    r"--(out|output|([a-z]+-)?(out|output|report|log|index|cache)-?(file|dir|directory|path|location)"
    r"|profile-output|[a-z-]+-report|report-[a-z]+|log|tee|(only-)?write-batch)",
    re.IGNORECASE,
)
_CHANGES_FILES = re.compile(
    r"--(fix(?!ed|ture|able|-dry-run|-type)[a-z-]*|(auto-?)(fix|correct|gen-config)[a-z-]*"
    r"|write(?!-out|-tree)[a-z-]*|in-?place|apply(-unsafe)?|(add|suppress|prune)-(noqa|ignore|all"
    r"|rule|suppressions)|(generate|set|update)-?baseline|init|alter|createstub|export-fixes)"
)
# `--output json` chooses a format, and `--output json.txt` a file.
_FORMATS = re.compile(
    r"(json|yaml|go-template|template|custom-columns|jsonpath)([a-z-]*|[a-z-]*=.*)|text|plain|table"
    r"|wide|name|tsv|csv|xml|html|sarif|junit|tap|term(-missing)?|short|pretty|none|stdout|-|\d+",
    re.DOTALL,
)
# The options of these are only text, or belong to the command that they wrap.
_NOT_STEERED = frozenset({"shell"})


def steered(arguments: Arguments, row: Row, context: Circumstances) -> Judgement:
    """What the command does beyond what its row says."""
    if row.effect.nature not in HARMLESS or context.remote:
        return Judgement()
    effects = [_by_option(o, arguments, row, context) for o in _with_roles(arguments)]
    return combine(*effects, _by_folder(arguments, row, context))


def loads_scratch(effect: Judgement, context: Circumstances) -> Judgement:
    """A test runner runs the files that it is given, so they must be the project's."""
    if effect.nature is Nature.TEST:
        for access in effect.accesses:
            if not access.writes and origins.is_scratch(str(access.place.path), context):
                return code(f"runs {access.place.name}, which is not part of the project")
    return Judgement()


def _with_roles(arguments: Arguments) -> Iterator[Option]:
    """The options, each with the role and the value that its name suggests if it has none."""
    following = {operand.position: operand.value for operand in arguments.operands}
    values = {word: following.get(at + 1) for at, word in enumerate(arguments.words)}
    for option in arguments.leading + arguments.options:
        if option.role is not ArgumentRole.GUESS or arguments.program.table in _NOT_STEERED:
            yield option
            continue
        role, value = ArgumentRole.GUESS, option.value or values.get(option.name)
        if _LOADS_CODE.fullmatch(option.name):
            role = ArgumentRole.PLUGIN
        elif _NAMES_SETTINGS.fullmatch(option.name):
            role = ArgumentRole.CONFIG
        elif _names_output(option.name, value or "-", arguments):
            role = ArgumentRole.WRITE
        yield replace(option, role=role, value=value)


def _names_output(name: str, value: str, arguments: Arguments) -> bool:
    if name == "--output" and arguments.program.table in SYSTEM_TABLES:
        return False  # `df --output=size` chooses columns
    return bool(_WRITES_FILE.fullmatch(name)) and not _FORMATS.fullmatch(value)


def _by_option(option: Option, arguments: Arguments, row: Row, context: Circumstances) -> Judgement:
    value = option.value or ""
    if (
        option.role is ArgumentRole.PLUGIN
        and not value.startswith("no:")
        and not option.is_switched_off
    ):
        return code(f"loads or runs other code, through {option.name}")
    if option.role is ArgumentRole.CONFIG and value:
        if not origins.are_trusted_settings(value, arguments.name, context):
            return code(f"takes settings that can make it run or change things, by {option.name}")
    elif option.role is ArgumentRole.WRITE and value.startswith("|"):
        return code(f"pipes its output into a command, through {option.name}")
    elif option.role is ArgumentRole.WRITE and option.name not in arguments.program.options:
        return paths.touch(value, ArgumentRole.WRITE, context)
    elif _changes_files(option, arguments) and row.effect.nature is Nature.READ:
        if arguments.program.table in SYSTEM_TABLES or row.effect.network:
            return Judgement(Nature.ACTION, Risk.WRITE, f"changes files, through {option.name}")
        return Judgement(Nature.FORMAT, Risk.SAFE, f"changes files, through {option.name}")
    return Judgement()


def _changes_files(option: Option, arguments: Arguments) -> bool:
    if not _CHANGES_FILES.fullmatch(option.name) or option.is_switched_off:
        return False
    return arguments.program.table not in _NOT_STEERED and "--diff" not in arguments.words


def _by_folder(arguments: Arguments, row: Row, context: Circumstances) -> Judgement:
    """Git and development tools load settings, and so code, from the folder that they run in."""
    table = arguments.program.table
    if table in SYSTEM_TABLES or (row.effect.network and table != "git"):
        return Judgement()
    if arguments.program.marks & DIALECTS or list(arguments.words) == ["--version"]:
        return Judgement()
    if context.cwd != context.workspace_paths.root and origins.is_scratch(".", context):
        return code(f"loads its settings from {context.cwd}, which is not part of the project")
    if table == "git" and origins.is_bare_repository(context.cwd):
        return code("loads the settings of a bare repository, which can make git run a program")
    return Judgement()
