"""Sorts a command's arguments into options and operands, by its program's table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tools.classifier.programs.judgement import UNKNOWN
from tools.classifier.programs.tables import ArgumentRole, Program, programs

# From an operand with one of these roles onwards, options are no longer the program's own.
_ENDS_OPTIONS = frozenset(
    {
        ArgumentRole.COMMAND,
        ArgumentRole.BATCH,
        ArgumentRole.PACKAGE,
        ArgumentRole.PROGRAM,
        ArgumentRole.LINE,
    }
)
# In any program, the value of one of these is no path, however much it looks like one.
_TEXT_OPTIONS = frozenset(
    {
        *("--exclude", "--exclude-dir", "--extend-exclude", "--ignore-pattern", "--ignore-glob"),
        *("--message", "--title", "--description", "--pattern", "--regex", "--grep", "--filter"),
        *("--query", "--url", "--base-url", "--endpoint", "--route"),
    }
)
_ACTS_ON_VALUE = frozenset(
    {
        ArgumentRole.WRITE,
        ArgumentRole.SCRIPT,
        ArgumentRole.SQL,
        ArgumentRole.SED,
        ArgumentRole.AWK,
        ArgumentRole.CONFIG,
        ArgumentRole.PLUGIN,
    }
)
# These are options in their own right, though longer ones start with them.
_WHOLE_WORDS = frozenset({"--check", "--checkpoint", "--files", "--list", "--html", "--include"})
_OFF = frozenset({"false", "f", "0", "no", "off", "none", "unchanged"})
_DRY_RUN = ("--dry-run", "--dryrun", "--dry_run", "--what-if")
# These take no value in any program that we know of, so what follows them is not in doubt.
_SWITCH = re.compile(
    r"-[fyrRaAvq]+|--no-.*|--(force|all|all-namespaces|delete|prune|remove|ignore-not-found)"
    r"|--(yes|recursive|verbose|quiet|silent|debug|confirm|auto-approve|purge|wait|now|tags|mirror)"
    r"|--(force-with-lease|amend|cached|check|progress|server-side|install|atomic|dry-?run|help)"
)


@dataclass(frozen=True)
class Option:
    name: str
    value: str | None = None
    role: ArgumentRole = ArgumentRole.GUESS
    doubtful: bool = False  # follows an option that, for all we know, takes it as its value

    @property
    def is_switched_off(self) -> bool:
        return (self.value or "").lower() in _OFF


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

    def values_of(self, *names: str) -> list[str]:
        return [option.value for option in self.options if option.name in names and option.value]

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def negates(self, *names: str) -> bool:
        """Whether it has `--no-x`, or the start of that, for one of the options `--x`."""
        negations = [option.name[5:] for option in self.options if option.name.startswith("--no-")]
        return any(name.lstrip("-").startswith(start) for name in names for start in negations)

    def is_surely_on(self, *names: str) -> bool:
        """Whether a switch is given, is no other option's value, and is not taken back."""
        given = [option for option in self.leading + self.options if option.name in names]
        undone = any(option.is_switched_off or UNKNOWN in (option.value or "") for option in given)
        if undone or self.negates(*names):
            return False
        return any(not option.doubtful for option in given)

    @property
    def asks_for_help(self) -> bool:
        return self.is_surely_on("--help", "-help")

    @property
    def is_dry_run(self) -> bool:
        return self.is_surely_on(*_DRY_RUN)


def sort_arguments(name: str, program: Program, words: Sequence[str]) -> Arguments:
    found = Arguments(name, program, words)
    at, takes_options, doubtful = 0, True, False
    while at < len(words):
        word = words[at]
        at += 1
        if takes_options and word.startswith("-") and word != "-":
            options, consumed = _options(word, words[at] if at < len(words) else None, found)
            swallowed = doubtful and not _SWITCH.fullmatch(words[at - 2])
            found.options.extend(replace(option, doubtful=swallowed) for option in options)
            takes_options, doubtful = word != "--", options[-1].value is None
            if options[-1].role is ArgumentRole.MODULE:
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


def is_abbreviation(given: str, name: str) -> bool:
    starts_it = len(given) > 2 and given.startswith("--") and name.startswith(given)
    return starts_it and given not in _WHOLE_WORDS


def _in_full(name: str, program: Program) -> str:
    """The option that an abbreviation stands for, if its value is written or run."""
    if not program.takes_abbreviations or name in program.options or name in _TEXT_OPTIONS:
        return name
    acting = (option for option, role in program.options.items() if role in _ACTS_ON_VALUE)
    return next((option for option in acting if is_abbreviation(name, option)), name)


def _options(word: str, following: str | None, found: Arguments) -> tuple[list[Option], bool]:
    """The options in one word, and whether the last takes the following word as its value."""
    known = found.program.options
    name, equals, value = word.partition("=")
    name = _in_full(name, found.program)
    role = known.get(name) or (ArgumentRole.TEXT if name in _TEXT_OPTIONS else None)
    if role and role is not ArgumentRole.ATTACHED and not equals:
        return [Option(name, following, role)], True
    if role or word.startswith("--") or (equals and word[:2] not in known):
        return [Option(name, value if equals else None, role or ArgumentRole.GUESS)], False
    options = [Option(word)]  # `-delete` may be one option, or six
    for at, letter in enumerate(word[1:32], 2):
        if role := known.get(f"-{letter}"):
            follows = not word[at:] and role is not ArgumentRole.ATTACHED
            option = Option(f"-{letter}", following if follows else word[at:], role)
            return [*options, option], follows
        options.append(Option(f"-{letter}"))
    return options, False
