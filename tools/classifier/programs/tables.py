"""Loads what we know of programs from the tables in `known/`.

A table is a list of sections like this one:

    [git push | hub push]
    text: -o --push-option
    operands: text*
    --force,-f,~+*      | destructive network | overwrites remote history
    otherwise           | external            | pushes to a remote

The header names the programs, or subcommands, that the section is for; it may take several lines.
Everywhere, commas separate alternatives. A subcommand's section inherits nothing from its parent.

`ROLE: OPTIONS` lists options that take a value, and says what the value is (see `Role`).
`operands:` gives the roles of the operands in order; the one with a `*` repeats. The default is
`guess*`. `marks:` lists `Mark`s.

A row is `PATTERN | TRAITS | REASON`, and the first row that matches decides. If none does, the
command is code that we cannot read. Every term of a pattern must hold:

    word        the next operand; like all operands and values, a glob that ignores case
    word...     all remaining operands, at least one
    $           no further operand
    ~word       any operand
    -x, --x=y   an option, or an option with its value
    @name       a predicate from `conditions`
    !term       the opposite of one of the three above

Traits are a nature (read, test, format, shelve, code), a risk (write, external, destructive,
secret), `network` (implied by external), `operands=ROLE,ROLE` to replace the section's roles, and
`stdin=ROLE` where the program runs what it is fed. `deletes` and `restores` mark a destructive use
that does nothing but that to files, and so is judged by its rehearsal (see `Removal`).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cache
from itertools import product
from pathlib import Path

from tools.classifier.programs.judgement import Judgement, code
from tools.classifier.reading import Nature, Removal
from tools.core.risk import Risk


class ArgumentRole(StrEnum):
    """What an operand, or the value of an option, is to its program."""

    TEXT = auto()  # no path: a pattern, a message, an address
    ATTACHED = auto()  # text that is never a word of its own, as in `sed -i.bak`
    GUESS = auto()  # a file that is read, if it looks like one
    READ = auto()
    WRITE = auto()
    DELETE = auto()
    MOVE = auto()  # read, then removed
    RENAME = auto()  # moved with rename(2) and nothing else
    LIST = auto()  # only its name and size are looked at
    CONFIG = auto()  # a file or module of settings, which may load code (see `origins`)
    PLUGIN = auto()  # code that the program loads, or a program that it runs
    FOLDER = auto()  # the folder that the program works in
    DATABASE = auto()  # read, and written if the rest of the command writes
    SOURCE = auto()  # read, unless it is `host:path`
    TARGET = auto()  # written, unless it is `host:path`
    REVISION = auto()  # a git revision, `revision:path`, or a path
    BODY = auto()  # text, or a file as `@path` or `name=@path`
    ADDRESS = auto()  # a URL, which is a path only as `file://path`
    MOUNT = auto()  # `path:elsewhere`
    KEYED = auto()  # `if=path` is read and `of=path` is written
    COMMAND = auto()  # this and all later arguments are a command
    BATCH = auto()  # a command, to which standard input adds arguments
    PACKAGE = auto()  # a command that is downloaded, unless it is installed
    MODULE = auto()  # a command, named as a Python module
    TASK = auto()  # a development tool, or else a script in package.json
    PROGRAM = auto()  # an interpreter's script, followed by its arguments
    SCRIPT = auto()  # shell text
    LINE = auto()  # this and all later arguments are joined into shell text
    ARGUMENT = auto()  # `$0`, `$1` and so on of the shell text
    SQL = auto()
    SED = auto()
    AWK = auto()
    SETTING = auto()  # git's `key=value`


class ProgramMark(StrEnum):
    REMOTE = auto()  # the command that it wraps runs on another machine or in a container
    LAUNCHER = auto()  # usually a script in the project, such as manage.py, and trusted as one
    VERBS = auto()  # where only `otherwise` matches, its subcommands' verbs are read (see `intent`)
    DIALOGUE = auto()  # the lines that it is fed are commands to a server
    ABBREVIATES = auto()  # the start of a long option stands for it
    CURL = auto()  # the ways of writing an HTTP request (see `http_clients`)
    WGET = auto()
    HTTPIE = auto()
    API = auto()
    SQLITE = auto()  # the dialects of SQL
    POSTGRES = auto()
    MYSQL = auto()
    DUCKDB = auto()
    TSQL = auto()


DIALECTS = frozenset(
    {
        ProgramMark.SQLITE,
        ProgramMark.POSTGRES,
        ProgramMark.MYSQL,
        ProgramMark.DUCKDB,
        ProgramMark.TSQL,
    }
)


@dataclass(frozen=True)
class Operands:
    roles: tuple[ArgumentRole, ...]
    repeated: int | None

    def assign(self, count: int) -> list[ArgumentRole]:
        """The roles of so many operands. Any beyond the last role are text."""
        if self.repeated is None:
            return [*self.roles, *[ArgumentRole.TEXT] * count][:count]
        before, after = self.roles[: self.repeated], self.roles[self.repeated + 1 :]
        middle = [self.roles[self.repeated]] * max(count - len(before) - len(after), 1)
        return [*before, *middle, *after][:count]


@dataclass(frozen=True)
class Row:
    terms: tuple[str, ...]
    effect: Judgement
    operands: Operands | None = None
    stdin: ArgumentRole | None = None


@dataclass
class Program:
    table: str
    options: dict[str, ArgumentRole] = field(default_factory=dict)
    operands: Operands = Operands((ArgumentRole.GUESS,), 0)
    marks: frozenset[ProgramMark] = frozenset()
    rows: list[Row] = field(default_factory=list)

    @property
    def takes_abbreviations(self) -> bool:
        """Programs that use getopt or argparse take `--out` for `--output`."""
        return ProgramMark.ABBREVIATES in self.marks or self.table in ("files", "git")


# `python -m test` and `yarn install` are not the system's programs of those names.
SYSTEM_TABLES = frozenset({"files", "shell", "system"})
UNKNOWN_PROGRAM = Program("", rows=[Row((), code("runs a program that we do not know"))])


def lookup(name: str) -> tuple[str, Program]:
    for candidate in (name, name.partition(".")[0] + ".*"):
        if " " not in candidate and (program := programs().get(candidate)):
            return candidate, program
    unversioned = name.rstrip("0123456789.-")  # python3.11 is python, but cat5 is not cat
    program = programs().get(unversioned, UNKNOWN_PROGRAM)
    return (name, UNKNOWN_PROGRAM) if program.table in SYSTEM_TABLES else (unversioned, program)


@cache
def programs() -> dict[str, Program]:
    """Every section, by a name such as "git" or "git push"."""
    found: dict[str, Program] = {}
    for path in sorted(Path(__file__).with_name("known").glob("*.txt")):
        for name, program in _sections(path):
            if found.setdefault(name, program) is not program:
                raise ValueError(f"{path.name}: [{name}] already has a section; add rows to that")
    return found


def _sections(path: Path) -> Iterator[tuple[str, Program]]:
    program, in_header = Program(path.stem), False
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.startswith("["):
            if not line.endswith("]"):
                raise ValueError(f"{path.name}, line {number}: only a header may start with [")
            program = program if in_header else Program(path.stem)
            for names in line[1:-1].split("|"):
                for words in product(*(word.split(",") for word in names.split())):
                    yield " ".join(words), program
        elif line and not line.startswith("#"):
            try:
                _add(program, line)
            except ValueError as error:
                raise ValueError(f"{path.name}, line {number}: {error}") from error
        in_header = line.startswith("[")


def _add(program: Program, line: str) -> None:
    if "|" in line:
        program.rows.append(_row(line))
        return
    key, values = line.split(":")
    if key == "operands":
        program.operands = _operands(values.split())
    elif key == "marks":
        program.marks = frozenset(map(ProgramMark, values.split()))
    else:
        program.options |= dict.fromkeys(values.split(), ArgumentRole(key))


def _row(line: str) -> Row:
    pattern, traits, reason = (column.strip() for column in line.split("|"))
    nature, risk, operands, stdin = Nature.ACTION, None, None, None
    removal = None
    for trait in traits.split():
        key, _, value = trait.partition("=")
        if key == "operands":
            operands = _operands(value.split(","))
        elif key == "stdin":
            stdin = ArgumentRole(value)
        elif trait in set(Nature):
            nature = Nature(trait)
        elif trait in set(Removal):
            removal = Removal(trait)
        elif trait != "network":
            risk = Risk(trait)
    harmless = nature in (Nature.READ, Nature.TEST, Nature.FORMAT)
    risk = risk or (Risk.SAFE if harmless else Risk.WRITE)
    network = risk is Risk.EXTERNAL or "network" in traits.split()
    terms = () if pattern == "otherwise" else tuple(pattern.split())
    effect = Judgement(
        nature, risk, reason, network, removal=removal, starts_tests=nature is Nature.TEST
    )
    return Row(terms, effect, operands, stdin)


def _operands(words: list[str]) -> Operands:
    repeated = next((index for index, word in enumerate(words) if word.endswith("*")), None)
    return Operands(tuple(ArgumentRole(word.removesuffix("*")) for word in words), repeated)
