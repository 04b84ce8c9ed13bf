"""Sorts a command's arguments into options and operands, by its program's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tools.shell.classifier.tables import Program, Role, programs

# From an operand with one of these roles onwards, options are no longer the program's own.
_ENDS_OPTIONS = frozenset({Role.COMMAND, Role.BATCH, Role.PACKAGE, Role.PROGRAM, Role.LINE})
# In any program, the value of one of these is no path, however much it looks like one.
_TEXT_OPTIONS = frozenset(
    {
        *("--exclude", "--exclude-dir", "--extend-exclude", "--ignore-pattern", "--ignore-glob"),
        *("--message", "--title", "--description", "--pattern", "--regex", "--grep", "--filter"),
        *("--query", "--url", "--base-url", "--endpoint", "--route"),
    }
)


@dataclass(frozen=True)
class Option:
    name: str
    value: str | None = None
    role: Role = Role.GUESS


@dataclass(frozen=True)
class Operand:
    value: str
    position: int
    doubtful: bool  # follows an option that, for all we know, takes it as its value


@dataclass
class Arguments:
    name: str  # of the section that applies, such as "git push"
    program: Program
    words: Sequence[str]
    start: int = 0  # of the words that follow the subcommand
    leading: list[Option] = field(default_factory=list)  # those before the subcommand
    options: list[Option] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)

    @property
    def values(self) -> list[str]:
        return [operand.value for operand in self.operands]

    def value_of(self, *names: str) -> str | None:
        return next((option.value for option in self.options if option.name in names), None)


def sort_arguments(name: str, program: Program, words: Sequence[str]) -> Arguments:
    found = Arguments(name, program, words)
    at, takes_options, doubtful = 0, True, False
    while at < len(words):
        word = words[at]
        at += 1
        if takes_options and word.startswith("-") and word != "-":
            options, consumed = _options(word, words[at] if at < len(words) else None, found)
            found.options.extend(options)
            takes_options, doubtful = word != "--", options[-1].value is None
            if options[-1].role is Role.MODULE:
                found.operands.append(Operand(options[-1].value or "", at - 1 + consumed, False))
                break
            at += consumed
        elif not found.operands and (inner := programs().get(f"{found.name} {word}")):
            leading = found.leading + found.options
            found = Arguments(f"{found.name} {word}", inner, words, at, leading)
            doubtful = False
        else:
            roles, index = found.program.operands.roles, len(found.operands)
            takes_options &= index >= len(roles) or roles[index] not in _ENDS_OPTIONS
            found.operands.append(Operand(word, at - 1, doubtful))
            doubtful = False
    return found


def _options(word: str, following: str | None, found: Arguments) -> tuple[list[Option], bool]:
    """The options in one word, and whether the last takes the following word as its value."""
    known = found.program.options
    name, equals, value = word.partition("=")
    role = known.get(name) or (Role.TEXT if name in _TEXT_OPTIONS else None)
    if role and role is not Role.ATTACHED and not equals:
        return [Option(name, following, role)], True
    if role or word.startswith("--") or (equals and word[:2] not in known):
        return [Option(name, value if equals else None, role or Role.GUESS)], False
    options = [Option(word)]  # `-delete` may be one option, or six
    for at, letter in enumerate(word[1:32], 2):
        if role := known.get(f"-{letter}"):
            follows = not word[at:] and role is not Role.ATTACHED
            option = Option(f"-{letter}", following if follows else word[at:], role)
            return [*options, option], follows
        options.append(Option(f"-{letter}"))
    return options, False
