"""Finds the row of a table that describes a command. `tables` explains the patterns."""

from fnmatch import fnmatchcase
from itertools import pairwise

from tools.classifier import verbs
from tools.classifier.programs.arguments import Arguments, Option, is_abbreviation
from tools.classifier.programs.conditions import CONDITIONS
from tools.classifier.programs.judgement import Circumstances, Judgement, code
from tools.classifier.programs.tables import SYSTEM_TABLES, Row
from tools.classifier.reading import Nature
from tools.classifier.verbs import Kind
from tools.core.risk import Risk

_UNKNOWN_USE = Row((), code("does something that is not in our tables"))
_ABOUT_ITSELF = Row((), Judgement(reason="prints its help or its version"))


def find_row(arguments: Arguments, context: Circumstances) -> Row:
    if list(arguments.words[arguments.start :]) in (["--help"], ["--version"]):
        return _ABOUT_ITSELF
    row = _first(arguments, arguments.values, context)
    if not any(operand.doubtful for operand in arguments.operands):
        return row
    # An option that we do not know may have pushed the subcommand out of its place.
    sure = [operand.value for operand in arguments.operands if not operand.doubtful]
    other = _first(arguments, sure, context)
    if "$" in other.terms:
        return row
    if not row.terms:
        return other if other.effect.risk > row.effect.risk else row
    # In `kubectl --cache-dir get scale ...`, the `get` is only the name of a folder.
    acts = any(verbs.kind_of(word) in (Kind.ACTS, Kind.DESTROYS) for word in sure[:2])
    hidden = acts and row.effect.nature is Nature.READ and other.effect.nature is not Nature.READ
    return other if hidden and arguments.program.table not in SYSTEM_TABLES else row


def _first(arguments: Arguments, operands: list[str], context: Circumstances) -> Row:
    lowered = [operand.lower() for operand in operands]
    rows = (row for row in arguments.program.rows if _matches(row, arguments, lowered, context))
    return next(rows, _UNKNOWN_USE)


def _matches(row: Row, arguments: Arguments, operands: list[str], context: Circumstances) -> bool:
    """An abbreviated option can make a command more than a read, but cannot make it one."""
    at, reads = 0, row.effect.nature is Nature.READ
    for term in row.terms:
        if term == "$":
            holds = at >= len(operands)
        elif term.startswith("!"):
            abbreviated = reads and arguments.program.takes_abbreviations
            holds = not _anywhere(term[1:], arguments, operands, context, abbreviated=abbreviated)
        elif term[0] in "-~@":
            abbreviated = not reads and arguments.program.takes_abbreviations
            holds = _anywhere(term, arguments, operands, context, abbreviated=abbreviated)
            holds = holds and not (reads and _is_taken_back(term, row, arguments))
        else:
            taken = operands[at:] if term.endswith("...") else operands[at : at + 1]
            choices = term.removesuffix("...").split(",")
            holds = bool(taken) and all(any(_glob(o, c) for c in choices) for o in taken)
            at += len(taken)
        if not holds:
            return False
    return True


def _anywhere(
    term: str,
    arguments: Arguments,
    operands: list[str],
    context: Circumstances,
    *,
    abbreviated: bool,
) -> bool:
    for choice in term.split(","):
        if choice.startswith("@"):
            holds = CONDITIONS[choice[1:]](arguments, context)
        elif choice.startswith("-"):
            holds = any(_is_option(o, choice, abbreviated=abbreviated) for o in arguments.options)
        else:
            holds = any(_glob(operand, choice.removeprefix("~")) for operand in operands)
        if holds:
            return True
    return False


def _is_taken_back(term: str, row: Row, arguments: Arguments) -> bool:
    """Whether the switch that makes a command a read is undone, as by `-n --no-dry-run`."""
    if row.effect.risk is Risk.SECRET:
        return False
    names = [choice for choice in term.split(",") if choice.startswith("--")]
    given = [option for option in arguments.options if option.name in names]
    switches = [name for name in names if f"--no-{name[2:]}" not in names]
    spelled_out = any(name in names and word == "false" for name, word in pairwise(arguments.words))
    return (
        spelled_out
        or arguments.negates(*switches)
        or any(option.is_switched_off for option in given)
    )


def _is_option(option: Option, pattern: str, *, abbreviated: bool) -> bool:
    name, equals, value = pattern.partition("=")
    if equals and not _glob((option.value or "").lower(), value):
        return False
    shortened = abbreviated and is_abbreviation(option.name, name)
    return shortened or _glob(option.name, name)


def _glob(text: str, pattern: str) -> bool:
    if "*" in pattern or "?" in pattern or "[" in pattern:
        return fnmatchcase(text, pattern)
    return text == pattern
