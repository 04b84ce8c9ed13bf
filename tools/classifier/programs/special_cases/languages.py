"""Reads the small programs that are handed to sed, awk and database clients."""

import regex  # before Python 3.11.5, `re` gets possessive quantifiers wrong

from tools.classifier.programs import paths
from tools.classifier.programs.judgement import (
    UNKNOWN,
    Circumstances,
    Judgement,
    Script,
    code,
    combine,
)
from tools.classifier.programs.tables import ArgumentRole
from tools.classifier.programs.variables import is_secret_when_printed
from tools.classifier.reading import Nature
from tools.classifier.sql.risk import read_sql
from tools.core.risk import Risk

_SED_ADDRESS = r"(?:[\d$~+,\s!]|/(?:\\.|[^/\\])*+/[IM]*|\\(?P<mark>.)(?:(?!(?P=mark)).)*+.)*+"
_SED_COMMAND = regex.compile(
    _SED_ADDRESS
    + r"""(?:
        [sy](?P<cut>.)
            (?:\\.|\[[^\]\n]{1,80}\]|(?!(?P=cut))[^\\])*+(?P=cut)
            (?:\\.|(?!(?P=cut))[^\\])*+(?P=cut)[gpiImM\d]*+
      | (?P<file>[rRwW])[ ]*(?P<path>[^\n]*)
      | [aic\#](?:\\.|[^\n])*+
      | [:btT][^;\n]*
      | [{};=dDgGhHlnNpPqQxzF]
      | \Z
    )""",
    regex.VERBOSE | regex.DOTALL,
)
_AWK_LITERAL = regex.compile(r'"(?:\\.|[^"\\])*+"|(?:^|(?<=[~(,!&|{};]))\s*+/(?:\\.|[^/\\\n])++/')
_AWK_RUNS = regex.compile(r"\bsystem\b|(?<!\|)\|(?!\|)|@(?:load|include)")
_AWK_COMMAND = regex.compile(r'(?:\bsystem\s*\(|(?<!\|)\|)\s*"([^"]*)"|"([^"]*)"\s*\|\s*getline')
_AWK_WRITES = regex.compile(r"\bprintf?\b(?:\([^()]*+\)|[^;{}\n>()])*+>")
_AWK_FILE = regex.compile(r'(>|getline[\w\s]{0,40}<)\s*"([^"]+)"')
_AWK_ENVIRONMENT = regex.compile(r'\bENVIRON\b(?:\["(\w+)"\])?')

# The commands of sqlite3, psql and mysql themselves, by what their argument is.
_CLIENT_RUNS = frozenset({".shell", ".system", "\\!", "system"})
_CLIENT_READS = frozenset({".read", ".import", ".restore", ".load", "\\i", "\\ir", "source"})
_CLIENT_WRITES = frozenset({".output", ".once", ".backup", ".save", ".clone", "\\o", "\\w"})
_CLIENT_ACTS = (
    "\\copy",
    "\\c",
    "\\connect",
    "\\cd",
    "\\setenv",
    "\\lo_export",
    "\\lo_import",
    "\\lo_unlink",
)
_CLIENT_SHOWS = (
    *(".tab", ".schema", ".fullschema", ".head", ".mode", ".ind", ".databases", ".dump", ".width"),
    *(".sep", ".null", ".time", ".show", ".stats", ".dbinfo", ".print", ".q", ".exit", ".help"),
    *("\\d", "\\l", "\\x", "\\q", "\\c", "\\timing", "\\pset", "\\set", "\\echo", "\\sf", "\\z"),
)


def sed(script: str, context: Circumstances) -> Judgement:
    context.allowance.spend(len(script))
    effects: list[Judgement] = []
    at = 0
    while at < len(script):
        command = _SED_COMMAND.match(script, at)
        if command is None:  # such as `e`, which runs the line as a command
            return combine(*effects, code("has a sed script that may run commands"))
        if command["file"]:
            role = ArgumentRole.READ if command["file"] in "rR" else ArgumentRole.WRITE
            effects.append(paths.touch(command["path"], role, context))
        at = command.end()
    return combine(*effects)


def awk(program: str, context: Circumstances) -> Judgement:
    # Its patterns take quadratic time at worst, as on a string that is never closed.
    context.allowance.spend(len(program) + len(program) ** 2 // 200)
    bare = _AWK_LITERAL.sub('""', program)
    effects = []
    if UNKNOWN in program or _AWK_RUNS.search(bare):
        commands = (piped or read for piped, read in _AWK_COMMAND.findall(program))
        scripts = tuple(Script(command, context) for command in commands)
        effects += [code("has an awk program that runs commands"), Judgement(scripts=scripts)]
    writes = bool(_AWK_WRITES.search(bare))
    targets = [path for sign, path in _AWK_FILE.findall(program) if writes and sign == ">"]
    if writes and not targets:
        targets = [UNKNOWN]
    sources = [path for sign, path in _AWK_FILE.findall(program) if sign != ">"]
    effects.append(paths.touch_all(targets, ArgumentRole.WRITE, context))
    effects.append(paths.touch_all(sources, ArgumentRole.READ, context))
    if any(not name or is_secret_when_printed(name) for name in _AWK_ENVIRONMENT.findall(program)):
        effects.append(Judgement(risk=Risk.SECRET, reason="reads secrets from the environment"))
    return combine(*effects)


def sql(text: str, dialect: str, context: Circumstances) -> Judgement:
    context.allowance.spend(4 * len(text))
    effects = [code("runs SQL that we cannot read")] if UNKNOWN in text else []
    statements = []
    for line in text.splitlines():
        name, _, argument = line.strip().partition(" ")
        if name.startswith((".", "\\")) or (dialect == "mysql" and name in ("source", "system")):
            effects.append(_client_command(name, argument, context))
        else:
            statements.append(line)
    query = "\n".join(statements)
    if dialect == "postgres" and "\\" in regex.sub(r"'[^']*'", "", query):
        effects.append(code("runs a command of the database client"))
    if query.strip(UNKNOWN + " \n"):
        query = query.replace(UNKNOWN, "x").replace("\\G", ";")
        reading = read_sql(query, dialect, context.sql_allowance)
        finding = reading.riskiest
        nature = Nature.READ if finding.risk is Risk.SAFE else Nature.ACTION
        effects.append(
            Judgement(nature, finding.risk, finding.reason, too_complex=reading.too_complex)
        )
    return combine(*effects)


def _client_command(name: str, argument: str, context: Circumstances) -> Judgement:
    path = next((word.strip("'\"") for word in argument.split() if word[0] != "-"), "")
    if name in _CLIENT_RUNS:
        return combine(
            code("runs a shell command"), Judgement(scripts=(Script(argument, context),))
        )
    if name in _CLIENT_WRITES:
        return paths.touch(path, ArgumentRole.WRITE, context)
    if name in _CLIENT_READS:
        risk = Risk.DESTRUCTIVE if name == ".restore" else Risk.WRITE
        loads = Judgement(Nature.CODE, risk, "loads a file into the database")
        return combine(loads, paths.touch(path, ArgumentRole.READ, context))
    if (
        name.startswith(_CLIENT_SHOWS)
        and name not in _CLIENT_ACTS
        and not regex.search(r"[`\\]", argument)
    ):
        return Judgement()
    return code("runs a command of the database client")
