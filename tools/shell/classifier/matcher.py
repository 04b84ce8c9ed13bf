"""Finds the row of a table that describes a command. `tables` explains the patterns."""

from fnmatch import fnmatchcase

from tools.risk import Risk
from tools.shell.classifier.arguments import Arguments, Option
from tools.shell.classifier.conditions import CONDITIONS
from tools.shell.classifier.effect import Context, Effect, code
from tools.shell.classifier.tables import Row

_UNKNOWN_USE = Row((), code("does something that is not in our tables"))
_ABOUT_ITSELF = Row((), Effect(reason="prints its help or its version"))


def find_row(arguments: Arguments, context: Context) -> Row:
    if list(arguments.words[arguments.start :]) in (["--help"], ["--version"]):
        return _ABOUT_ITSELF
    row = _first(arguments, arguments.values, context)
    if not row.terms and any(operand.doubtful for operand in arguments.operands):
        # An option that we do not know may have pushed the subcommand out of its place.
        sure = [operand.value for operand in arguments.operands if not operand.doubtful]
        other = _first(arguments, sure, context)
        if other.effect.risk > row.effect.risk and "$" not in other.terms:
            return other
    return row


def _first(arguments: Arguments, operands: list[str], context: Context) -> Row:
    lowered = [operand.lower() for operand in operands]
    rows = (row for row in arguments.program.rows if _matches(row, arguments, lowered, context))
    return next(rows, _UNKNOWN_USE)


def _matches(row: Row, arguments: Arguments, operands: list[str], context: Context) -> bool:
    at = 0
    for term in row.terms:
        if term == "$":
            holds = at >= len(operands)
        elif term.startswith("!"):
            holds = not _anywhere(term[1:], arguments, operands, context, abbreviated=False)
        elif term[0] in "-~@":
            abbreviated = row.effect.risk is Risk.DESTRUCTIVE and arguments.name.startswith("git ")
            holds = _anywhere(term, arguments, operands, context, abbreviated=abbreviated)
        else:
            taken = operands[at:] if term.endswith("...") else operands[at : at + 1]
            choices = term.removesuffix("...").split(",")
            holds = bool(taken) and all(any(_glob(o, c) for c in choices) for o in taken)
            at += len(taken)
        if not holds:
            return False
    return True


def _anywhere(
    term: str, arguments: Arguments, operands: list[str], context: Context, *, abbreviated: bool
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


def _is_option(option: Option, pattern: str, *, abbreviated: bool) -> bool:
    name, equals, value = pattern.partition("=")
    if equals and not _glob((option.value or "").lower(), value):
        return False
    shortened = abbreviated and len(option.name) > 3 and name.startswith(option.name)
    return shortened or _glob(option.name, name)


def _glob(text: str, pattern: str) -> bool:
    if "*" in pattern or "?" in pattern or "[" in pattern:
        return fnmatchcase(text, pattern)
    return text == pattern
