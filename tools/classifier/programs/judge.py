"""Judges one command from its arguments, looking through whatever wraps it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path

from tools.classifier.programs import intent, origins, paths, steering, variables
from tools.classifier.programs.arguments import Arguments, sort_arguments
from tools.classifier.programs.invocations import invocations
from tools.classifier.programs.judgement import (
    UNKNOWN,
    Circumstances,
    Judgement,
    Script,
    code,
    combine,
)
from tools.classifier.programs.matcher import find_row
from tools.classifier.programs.special_cases import languages
from tools.classifier.programs.special_cases.find import find
from tools.classifier.programs.special_cases.outputs import output_of
from tools.classifier.programs.tables import (
    DIALECTS,
    SYSTEM_TABLES,
    UNKNOWN_PROGRAM,
    ArgumentRole,
    ProgramMark,
    Row,
    lookup,
)
from tools.classifier.reading import Access, Nature
from tools.core.risk import Risk
from tools.git.risky_settings import runs_program
from tools.workspace.paths import Zone

MAX_DEPTH = 12

_TAKES_THE_REST = frozenset(
    {
        ArgumentRole.COMMAND,
        ArgumentRole.BATCH,
        ArgumentRole.PACKAGE,
        ArgumentRole.MODULE,
        ArgumentRole.TASK,
        ArgumentRole.PROGRAM,
        ArgumentRole.LINE,
    }
)
_HOLDS_CODE = frozenset(
    {
        ArgumentRole.SCRIPT,
        ArgumentRole.SQL,
        ArgumentRole.SED,
        ArgumentRole.AWK,
        ArgumentRole.SETTING,
    }
)
_REPORT = re.compile(r"report|result|junit|cov|\.(log|out)$", re.IGNORECASE)
_DOWNLOADS = Judgement(Nature.CODE, Risk.EXTERNAL, "downloads a package and runs it", network=True)


def judge(argv: Sequence[str], context: Circumstances) -> Judgement:
    """`argv` may start with assignments, as it does after `env` and `sudo`."""
    settings = list(takewhile(bool, map(variables.split_assignment, argv)))
    effects = [_setting(*setting, context) for setting in settings if setting]
    if len(settings) == len(argv):
        return combine(*effects, Judgement(reason="sets a variable" if argv else "does nothing"))
    if context.depth > MAX_DEPTH + 2:
        return _innermost(argv, context)
    path, *words = argv[len(settings) :]
    context.allowance.spend(5 * len(words))
    context = replace(context, depth=context.depth + 1)
    effects.append(Judgement(invocations=invocations([path, *words])))
    if path == UNKNOWN and words:  # may be empty, or a wrapper: `$SUDO rm -r x`
        return combine(*effects, code("runs a program that we cannot name"), judge(words, context))
    run = _by_path(path, words, context) if "/" in path else _by_name(path, words, context)
    return combine(run, *effects)


def _innermost(argv: Sequence[str], context: Circumstances) -> Judgement:
    """Skips a run of wrappers that is too long to follow, and judges what comes after it."""
    effect = code("is nested too deeply to be read")
    effect = replace(effect, invocations=invocations([UNKNOWN]), too_complex=True)
    rest = list(dropwhile(lambda word: lookup(word)[1].table in ("", "shell"), argv))
    if not rest or context.depth > MAX_DEPTH + 3:
        return effect
    return combine(effect, _named(rest[0], rest[1:], replace(context, depth=MAX_DEPTH + 4)))


def _setting(name: str, value: str, context: Circumstances) -> Judgement:
    effect = variables.setting(name, value, context)
    if len(value) < 256 and paths.could_be_secret(value, context.workspace_paths):
        return combine(effect, paths.touch(value, ArgumentRole.GUESS, context))
    return effect


def _by_path(path: str, words: Sequence[str], context: Circumstances) -> Judgement:
    name = path.rpartition("/")[2]
    effect = _named(name, words, context)
    if UNKNOWN not in path and len(path) < 4_096 and not context.remote:
        place = context.workspace_paths.locate_for_command(path, context.cwd)
        if place.zone in (Zone.WORKSPACE, Zone.HELIX):
            read = Judgement(risk=place.reading().risk, accesses=(Access(place, writes=False),))
            effect = combine(effect, replace(read, reason=place.reading().reason))
    if origins.is_what_its_name_says(path, context):
        return effect
    return combine(code("runs a program that we cannot read"), effect)


def _by_name(name: str, words: Sequence[str], context: Circumstances) -> Judgement:
    effect = _named(name, words, context)
    if effect.risk is Risk.SAFE and origins.is_shadowed(name, context):
        return combine(code(f"may run the workspace's own program called {name}"), effect)
    return effect


def _named(name: str, words: Sequence[str], context: Circumstances) -> Judgement:
    if name == "find":
        return find(words, context, judge)
    arguments = sort_arguments(*lookup(name), words)
    options = [(o.value, o.role) for o in arguments.leading + arguments.options if o.value]
    folders = [value for value, role in options if role is ArgumentRole.FOLDER]
    outer, context = context, _inside(folders, context)
    row = find_row(arguments, context)
    roles = (row.operands or arguments.program.operands).assign(len(arguments.operands))
    own = len(list(takewhile(lambda role: role not in _TAKES_THE_REST, roles)))
    values = options + list(zip(arguments.values[:own], roles, strict=False))
    inner = (
        replace(context, remote=True) if ProgramMark.REMOTE in arguments.program.marks else context
    )

    effects = list(_programs_within(values, row, arguments, inner))
    if own < len(roles):
        effects.append(_wrapped(roles[own], arguments, own, inner))
    effects.append(_unless_private(row.effect, values, context))
    effect = combine(*effects, intent.destruction(name, arguments, row, context))
    if ProgramMark.REMOTE in arguments.program.marks:
        effect = combine(row.effect, effect)
    named = _paths(values, effect, context)
    entered = paths.touch_all(folders, _role_of_place(effect, ArgumentRole.LIST), outer)
    output = Judgement(output=output_of(arguments, context))
    added = steering.steered(arguments, row, context)
    effect = _with_paths(combine(output, effect), combine(named, entered, added), context)
    return combine(effect, steering.loads_scratch(effect, context))


def _inside(folders: list[str], context: Circumstances) -> Circumstances:
    for folder in folders[:8]:
        if UNKNOWN in folder or len(folder) > 4_096:
            context = replace(context, certain=False)
        else:
            cwd = os.path.normpath(context.cwd / os.path.expanduser(folder))
            context = replace(context, cwd=Path(cwd))
    return context


def _unless_private(
    effect: Judgement, values: list[tuple[str, ArgumentRole]], context: Circumstances
) -> Judgement:
    deleted = [value for value, role in values if role is ArgumentRole.DELETE]
    if deleted and all(paths.is_private(path, context) for path in deleted):
        return Judgement(Nature.ACTION, Risk.SAFE, "removes only files that are private to the run")
    written = [value for value, role in values if role is ArgumentRole.WRITE]
    only_writes = effect.nature is Nature.ACTION and effect.risk is Risk.WRITE
    plain = all(
        role in (ArgumentRole.WRITE, ArgumentRole.READ, ArgumentRole.TEXT) for _, role in values
    )
    if only_writes and plain and written and all(paths.is_private(p, context) for p in written):
        return Judgement(Nature.ACTION, Risk.SAFE, "writes only files that are private to the run")
    return effect


def _role_of_place(effect: Judgement, otherwise: ArgumentRole) -> ArgumentRole:
    changes = effect.nature is Nature.ACTION and effect.risk in (Risk.WRITE, Risk.DESTRUCTIVE)
    return ArgumentRole.WRITE if changes else otherwise


def _paths(
    values: list[tuple[str, ArgumentRole]], effect: Judgement, context: Circumstances
) -> Judgement:
    database = ArgumentRole.READ if effect.nature is Nature.READ else ArgumentRole.WRITE
    return combine(
        *(
            paths.touch(value, database if role is ArgumentRole.DATABASE else role, context)
            for value, role in dict.fromkeys(values)
            if role not in _HOLDS_CODE
            and role not in (ArgumentRole.FOLDER, ArgumentRole.MODULE, ArgumentRole.ARGUMENT)
        )
    )


def _with_paths(effect: Judgement, named: Judgement, context: Circumstances) -> Judgement:
    expected = effect.nature is Nature.FORMAT or (
        effect.nature is Nature.TEST and not (context.online and _overwrites_a_source(named))
    )
    if expected and named.risk is Risk.WRITE and named.nature is not Nature.CODE:
        named = replace(named, risk=Risk.SAFE)  # reports and tidied files are what these are for
    effect = combine(effect, named)
    writes = any(a.writes and a.place.zone is not Zone.PRIVATE for a in effect.accesses)
    if effect.nature is Nature.READ and (writes or effect.risk is Risk.WRITE):
        return replace(effect, nature=Nature.ACTION)
    return effect


def _overwrites_a_source(named: Judgement) -> bool:
    written = (access.place for access in named.accesses if access.writes)
    return any(os.path.isfile(place.path) and not _REPORT.search(place.name) for place in written)


def _programs_within(
    values: list[tuple[str, ArgumentRole]], row: Row, arguments: Arguments, context: Circumstances
) -> Iterator[Judgement]:
    """The effects of the scripts, queries and settings that the command is given."""
    given = [(value, role) for value, role in values if role in _HOLDS_CODE]
    if row.stdin and all(role is not row.stdin for _, role in given):
        given.append((context.stdin, row.stdin))
        context = replace(context, stdin=UNKNOWN)
    for text, role in given:
        if role is ArgumentRole.SCRIPT:
            yield _script(text, context, tuple(v for v, r in values if r is ArgumentRole.ARGUMENT))
        elif role is ArgumentRole.SQL:
            yield languages.sql(text, min(arguments.program.marks & DIALECTS, default=""), context)
        elif role is ArgumentRole.SETTING:
            key, _, value = text.partition("=")
            if UNKNOWN in key or runs_program(key, value):
                script = Script(value.removeprefix("!"), context)
                yield replace(code(f"makes git run a program, through {key}"), scripts=(script,))
        else:
            yield (languages.sed if role is ArgumentRole.SED else languages.awk)(text, context)


def _script(source: str, context: Circumstances, arguments: tuple[str, ...] = ()) -> Judgement:
    scripts = (Script(source, context, arguments),) if source.strip(UNKNOWN) else ()
    effect = code("runs shell code that we cannot read") if UNKNOWN in source else Judgement()
    return replace(effect, scripts=scripts)


def _wrapped(
    role: ArgumentRole, arguments: Arguments, index: int, context: Circumstances
) -> Judgement:
    """The effect of the command that starts at an operand."""
    first = arguments.operands[index]
    name, words = first.value, list(arguments.words[first.position + 1 :])
    if role is ArgumentRole.LINE:
        return _script(" ".join([name, *words]), context)
    if role is ArgumentRole.BATCH:
        return judge(_batch([name, *words], arguments, context), replace(context, stdin=UNKNOWN))
    if role is ArgumentRole.COMMAND:
        return judge([name, *words], context)
    if role is ArgumentRole.PROGRAM:
        return _interpreted(name, words, context)
    tool = name.rpartition("@")[0] or name
    program = lookup(tool)[1]
    known = program is not UNKNOWN_PROGRAM and program.table not in SYSTEM_TABLES
    if role is ArgumentRole.TASK and (not known or origins.is_package_script(name, context)):
        return judge(["npm", "run", name, *words], context)
    installed = known or os.path.lexists(context.cwd / "node_modules/.bin" / name)
    downloads = role is not ArgumentRole.MODULE and (tool != name or not installed)
    if known:
        effect = judge([tool, *words], context)
    else:
        effect = combine(code("runs code that we cannot read"), _unknown(tool, words, context))
    if role is ArgumentRole.MODULE and known and origins.is_local_module(name, context):
        effect = combine(code(f"runs the workspace's own module called {name}"), effect)
    if role is ArgumentRole.MODULE:
        return combine(
            effect, paths.touch(name.replace(".", "/") + ".py", ArgumentRole.GUESS, context)
        )
    return combine(effect, _DOWNLOADS) if downloads else effect


def _interpreted(script: str, words: list[str], context: Circumstances) -> Judgement:
    read = paths.touch(script, ArgumentRole.READ, context)
    name = script.rpartition("/")[2]
    if ProgramMark.LAUNCHER in lookup(name)[1].marks:
        effect = combine(judge([name, *words], context), read)
        if origins.is_what_its_name_says(script, context):
            return effect
        return combine(code("runs a script that we cannot read"), effect)
    return combine(code("runs a script that we cannot read"), _unknown(name, words, context), read)


def _unknown(name: str, words: Sequence[str], context: Circumstances) -> Judgement:
    """A script or a package, which is not the program of the same name in our tables."""
    return _named(UNKNOWN + name, words, context)


def _batch(argv: list[str], arguments: Arguments, context: Circumstances) -> list[str]:
    fed = context.stdin.split()[:64] or [UNKNOWN]
    marker = arguments.value_of("-I", "--replace") or "{}"
    if not any(marker in word for word in argv):
        return argv + fed
    replaced = [word.replace(marker, fed[0] if len(fed) == 1 else UNKNOWN) for word in argv]
    return replaced + fed if len(fed) > 1 else replaced
