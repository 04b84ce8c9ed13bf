"""What a command says that it will do to an outside system, where no row of a table knows."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tools.classifier import http_requests, verbs
from tools.classifier.programs.arguments import Arguments, Operand
from tools.classifier.programs.judgement import UNKNOWN, Circumstances, Judgement
from tools.classifier.programs.special_cases.http_clients import requests_of
from tools.classifier.programs.tables import SYSTEM_TABLES, ProgramMark, Row
from tools.classifier.reading import Nature
from tools.classifier.verbs import Kind
from tools.core.risk import Risk

_SUBCOMMAND = re.compile(r"[A-Za-z_][\w:-]{0,80}")
_QUALIFIED = re.compile(r"[\w.]{1,100}[./]([A-Za-z_]{5,60})")  # `shop.Orders/DeleteOrder`
_DESTROYING_CALL = re.compile(r"\.((?:delete|destroy|purge|truncate|flushall)\w{0,40})\(")
# `{method: "DELETE"}`, `request("DELETE", url)`, `HttpMethod.Delete` and `Net::HTTP::Delete`.
_DESTROYING_METHOD = re.compile(
    r"""(?:(?:method|type|customrequest)["']?\s{0,9}(?:=>|[:=,(])\s{0,9}["'`]
          | (?:request|open|send)\w{0,20}\(\s{0,9}["'`]
          | method\.? | http:: | ->
        )(delete|purge)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE_OPTIONS = ("-c", "-e", "-E", "-p", "-r", "--eval", "--print")
_DIALOGUE_OPTIONS = ("-c", "-e", "--command")
_COMMAND_SEPARATOR = re.compile(r"[;\n]|&&|\|\|")
_PLAIN_READS = frozenset({"list", "describe", "show", "get", "read", "ls"})
_SENDS = frozenset({"post", "patch", "write"})
_DEEPEST_SUBCOMMAND = 6
_NEVER_NOUNS = frozenset(
    {"get", "describe", "show", "ls", "cat", "find", "help", "explain", "create", "add", "install"}
)
# Fewer verbs than elsewhere: `--rm`, `--clean` and `--recreate` mostly tidy up after the command.
_DESTROYING_OPTION = re.compile(
    r"--?(force-|allow-)?(delete|destroy|purge|prune|wipe|erase|drop|truncate)(-[a-z-]+)?"
    r"|--?(remove|cleanup|reset|flush|overwrite|uninstall|revoke|terminate)"
    r"(-(all|data|existing|source.*|volumes?))?"
)
_ONLY_A_SETTING = re.compile(r"-(on|protection|policy|option|retention|timeout)\b")


def destruction(name: str, arguments: Arguments, row: Row, context: Circumstances) -> Judgement:
    """A destructive effect if the command's words call for one, and else none."""
    if row.effect.network:
        for request in requests_of(arguments, context):
            context.allowance.spend(20 + len(request.url) + sum(map(len, request.bodies)))
            if word := http_requests.destruction(request):
                return _destroys(f"asks a server to destroy something, by `{word}`")
    if word := _in_dialogue(_dialogue_of(arguments, context)):
        return _destroys(f"tells a server to `{word}`")
    # Offline, code that we cannot read is judged by its rehearsal.
    unread = row.effect.nature is Nature.CODE and (context.online or context.remote)
    unread = unread and arguments.program.table not in SYSTEM_TABLES
    word = _in_code(name, arguments, context) if unread else ""
    if not row.terms and (unread or ProgramMark.VERBS in arguments.program.marks):
        word = word or _in_arguments(arguments) or _in_endpoints(arguments)
    if not word or arguments.asks_for_help or arguments.is_dry_run:
        return Judgement()
    return _destroys(f"deletes or overwrites something, by the word `{word}`")


def names_a_read(arguments: Arguments) -> bool:
    """Whether the subcommands lead to a verb that reads, with no other verb before it."""
    for operand in _subcommands(arguments):
        if operand.value in _PLAIN_READS and not operand.doubtful:
            return True
        # `add-tags` is a verb, but `record-set` and `ssh-key` are nouns.
        start = operand.value.partition("-")[0]
        acts = verbs.kind_of(start) is Kind.ACTS and not operand.value.startswith("ssh-")
        if acts or verbs.destroys(operand.value):
            return False
    return False


def _destroys(reason: str) -> Judgement:
    return Judgement(Nature.ACTION, Risk.DESTRUCTIVE, reason)


def _dialogue_of(arguments: Arguments, context: Circumstances) -> list[str]:
    """The commands that a client passes on to its server, from its input and its options."""
    marks = arguments.program.marks
    if ProgramMark.CURL in marks:
        return arguments.values_of("-Q", "--quote")
    if ProgramMark.DIALOGUE not in marks:
        return []
    scripts = arguments.values_of(*_DIALOGUE_OPTIONS)
    commands = [command for script in scripts for command in _COMMAND_SEPARATOR.split(script)]
    return context.stdin.splitlines() + commands


def _in_dialogue(commands: list[str]) -> str:
    """The verb of a command such as `FLUSHALL`, `update delete a.example` or `mirror --delete`."""
    for command in commands:
        first, second, *rest = [*command.split(), "", ""]
        if verbs.destroys(first):
            return first
        if second.lower() in verbs.UNMISTAKABLE:
            return second
        if option := next(filter(_DESTROYING_OPTION.fullmatch, [second, *rest]), ""):
            return option
    return ""


def _in_code(name: str, arguments: Arguments, context: Circumstances) -> str:
    """The name of a script, such as `purge_accounts.py`, or a call in a program given as text."""
    if verbs.destroys(name):
        return name.strip(UNKNOWN)
    programs = arguments.values_of(*_CODE_OPTIONS)
    if arguments.values[:1] in ([], ["-"]):  # without a script, an interpreter runs its input
        programs.append(context.stdin)
    for program in programs:
        if found := _DESTROYING_CALL.search(program) or _DESTROYING_METHOD.search(program):
            return found[1]
    return ""


def _in_arguments(arguments: Arguments) -> str:
    kind, word = _verb(arguments)
    if kind is Kind.DESTROYS:
        return word
    if kind is Kind.READS:
        return ""  # its options only say what to look for
    fields = list(_option_values(arguments))
    # In `create-route --method DELETE`, the method is a property of what is created.
    creates = verbs.words_of(word)[:1] in (["create"], ["add"], ["put"], ["new"])
    found = [_in_options(arguments)]
    if not creates:
        found.append(verbs.chosen_action(fields))
        documents = [value for _, value in fields if value.startswith(("{", "["))]
        found += map(http_requests.destruction_in_data, documents)
    return next(filter(None, found), "")


def _in_endpoints(arguments: Arguments) -> str:
    """`shopctl api POST /orders/7/purge` and `vault write sys/leases/revoke` are requests too."""
    if not any(word.lower().removeprefix("-x") in _SENDS for word in arguments.words):
        return ""
    urls = [value if "://" in value else f"/{value}" for value in arguments.values if "/" in value]
    found = (http_requests.destruction(http_requests.Request("POST", url)) for url in urls)
    return next(filter(None, found), "")


def _subcommands(arguments: Arguments) -> list[Operand]:
    sure = [at for at, operand in enumerate(arguments.operands) if not operand.doubtful]
    end = sure[_DEEPEST_SUBCOMMAND] if len(sure) > _DEEPEST_SUBCOMMAND else None
    return [
        operand
        for operand in arguments.operands[:end]
        if _SUBCOMMAND.fullmatch(operand.value) or _QUALIFIED.fullmatch(operand.value)
    ]


def _verb(arguments: Arguments) -> tuple[Kind | None, str]:
    """The first verb among the operands. What follows it are names, as in `get purge-job`."""
    operands, may_be_name = _subcommands(arguments), False
    for at, operand in enumerate(operands):
        later = [each.value for each in operands[at + 1 :] if not each.doubtful]
        qualified = _QUALIFIED.fullmatch(operand.value)
        word = qualified[1] if qualified else operand.value
        kind = verbs.kind_of(word)
        if kind is Kind.DESTROYS:
            is_noun = later[:1] in (["list"], ["describe"], ["create"])  # `cleanup-policy list`
            doubted = may_be_name or operand.doubtful or is_noun or "/" in operand.value
            starts_plainly = verbs.starts_with_deletion(word)
            if not doubted or verbs.is_one_word(word) or (starts_plainly and not operand.doubtful):
                return kind, word
        elif kind is Kind.AMBIGUOUS:
            may_be_name = may_be_name or not operand.doubtful
        elif kind and not operand.doubtful:
            # In `post delete 7` and `search service delete`, the first word was a noun after all.
            plain = [each for each in later if each in verbs.UNMISTAKABLE]
            return (Kind.DESTROYS, plain[0]) if plain and word not in _NEVER_NOUNS else (kind, word)
    return None, ""


def _in_options(arguments: Arguments) -> str:
    for option in arguments.leading + arguments.options:
        name = option.name.replace("_", "-").lower()
        destroys = _DESTROYING_OPTION.fullmatch(name) and not _ONLY_A_SETTING.search(name)
        if destroys and not option.is_switched_off:
            return option.name
    return ""


def _option_values(arguments: Arguments) -> Iterator[tuple[str, str]]:
    """Each option with what may be its value, and each operand of the form `name=value`."""
    for word, following in pairwise([*arguments.words, ""]):
        name, equals, value = word.partition("=")
        if word.startswith("-X"):
            yield "method", word[2:].removeprefix("=") or following
        elif equals and UNKNOWN not in name:
            yield name, value
        elif word.startswith("-"):
            yield word, following
