"""Follows the statements of a line in order, and collects a part for each command."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from tools.classifier.bash.parser import flatten, parse, too_deep
from tools.classifier.bash.syntax import (
    Block,
    Loop,
    Pipeline,
    Redirect,
    SimpleCommand,
    Statement,
    Substitution,
    Unread,
    Word,
)
from tools.classifier.commands.expansion import Expander
from tools.classifier.commands.scope import DECLARATIONS, Scope
from tools.classifier.programs import paths, variables
from tools.classifier.programs.judge import MAX_DEPTH, judge
from tools.classifier.programs.judgement import (
    UNKNOWN,
    Circumstances,
    Judgement,
    Script,
    code,
    combine,
)
from tools.classifier.programs.special_cases.outputs import OWN_JOB
from tools.classifier.programs.tables import ArgumentRole
from tools.classifier.reading import Access, Invocation, Nature, Part, Reading
from tools.classifier.sql.parsing import sql_allowance
from tools.core.allowance import Allowance, Checkpoint, TooComplex, never_stop, time_limit
from tools.core.risk import Risk
from tools.workspace.paths import WorkspacePaths

# Past either of these the line is given up. The clock is only for work that no step accounts for.
_STEPS_FOR_A_LINE = 1_500_000
_SECONDS_FOR_A_LINE = 5
# Past this, loops, variables and globs are no longer expanded, but the line is still read.
_EXPANSIONS = 300_000
_COMMAND_COST = 100
_ANY_PROGRAM = (Invocation((None,)),)
_PRINTERS = frozenset({"echo", "printf", "cat", "tee", "base64"})
_TESTS = frozenset({"[", "[[", "test"})
_REPLACING = frozenset({">", ">|", "&>", ">&"})
_WRITING = _REPLACING | {">>", "&>>", "<>"}


def classify(
    command: str,
    workspace_paths: WorkspacePaths,
    cwd: Path | None = None,
    checkpoint: Checkpoint = never_stop,
    *,
    online: bool = False,
    has_servers: bool = False,
) -> Reading:
    """Reads a command line. Nothing is run, and only `checkpoint` makes this raise.

    `online` says that the line will have the network, whether or not its programs need it.
    `has_servers` says that background processes share its loopback.
    """
    allowance = Allowance(_STEPS_FOR_A_LINE, time_limit(_SECONDS_FOR_A_LINE, checkpoint))
    context = Circumstances(
        workspace_paths,
        cwd or workspace_paths.root,
        allowance,
        sql_allowance(checkpoint),
        online=online,
        has_servers=has_servers,
    )
    scope = Scope(context, {"HOME": os.path.expanduser("~"), "!": OWN_JOB})
    walker = _Walker()
    source = command.encode(errors="replace").decode().replace("\0", "")
    if source != command:
        walker.walk(Unread(source, 1, "holds characters that a command cannot"), scope)
    try:
        walker.walk(parse(source, 1, allowance), scope)
    except (TooComplex, RecursionError):
        walker.give_up(source)
    # Its code gets the network too, and its loopback is no longer only its own.
    if walker.network and (walker.started_code or has_servers) and not online:
        return classify(command, workspace_paths, cwd, checkpoint, online=True)
    return walker.reading()


@dataclass
class _Walker:
    # A command in a loop is judged once for each value, and keeps its worst part.
    parts: dict[tuple[int, str], Part] = field(default_factory=dict)
    accesses: dict[Access, None] = field(default_factory=dict)
    network: bool = False
    renames_folder: bool = False
    started_code: bool = False
    expansions: Allowance = field(default_factory=lambda: Allowance(_EXPANSIONS))

    def reading(self) -> Reading:
        parts = tuple(self.parts.values())
        return Reading(parts, tuple(self.accesses), self.network, self.renames_folder)

    def give_up(self, source: str) -> None:
        """What was not read counts as the worst, or padding could hide a deletion."""
        reason = "is too long or complex to be read, so it may delete or replace anything"
        effect = Judgement(
            Nature.CODE, Risk.DESTRUCTIVE, reason, invocations=_ANY_PROGRAM, too_complex=True
        )
        self._record(source, 1, tuple(source.split()), effect, False)

    def walk(self, statement: Statement, scope: Scope) -> str:
        """Returns what the statement prints."""
        match statement:
            case SimpleCommand():
                return self._command(statement, scope)
            case Block():
                return self._block(statement, scope)
            case Pipeline(stages):
                output = scope.context.stdin
                for stage in stages:
                    output = self.walk(stage, scope.child(stdin=output))
                return output
            case Loop():
                self._loop(statement, scope)
            case Unread(text, line, reason, too_complex):
                effect = replace(code(reason), invocations=_ANY_PROGRAM, too_complex=too_complex)
                self._record(text, scope.line or line, tuple(text.split()), effect, False)
        return UNKNOWN

    def _block(self, block: Block, scope: Scope) -> str:
        outer = scope.context.stdin
        inner = scope.child() if block.subshell else scope
        before = inner.changes
        inner.feed(self._inputs(block.redirects, inner))
        output = "".join([self.walk(statement, inner) for statement in block.statements])
        inner.feed(outer)
        if block.optional and inner.changes != before:
            inner.doubt()
        self._outputs(block.redirects, scope, UNKNOWN)
        return output

    def _loop(self, loop: Loop, scope: Scope) -> None:
        expander = self._expander(scope)
        name = loop.header.words[1].unquoted if len(loop.header.words) > 1 else ""
        values = [value for word in loop.header.words[3:] for value in expander.arguments(word)]
        for index, value in enumerate(values or [UNKNOWN]):
            if index and not self.expansions.try_to_spend(_COMMAND_COST):
                expander.complete = False
                break
            scope.assign(name, value)
            self.walk(loop.body, scope)
        scope.assign(name, UNKNOWN)
        effect = combine(
            variables.setting(name, UNKNOWN, scope.context), _dependence(expander, "for")
        )
        if effect.risk > Risk.SAFE:
            self._record_words(loop.header, scope, effect)

    def _command(self, command: SimpleCommand, scope: Scope) -> str:
        steps = _COMMAND_COST + 20 * len(command.words) + len(command.text) // 4
        scope.context.allowance.spend(steps + len(scope.context.stdin) // 16)
        # Loops use this up first, so that one over many files does not get its line given up.
        self.expansions.try_to_spend(steps)
        stdin = self._inputs(command.redirects, scope)
        output = self._words(command, scope, stdin) if command.words else ""
        self._outputs(command.redirects, scope, output)
        return stdin if not command.words and command.redirects else output

    def _words(self, command: SimpleCommand, scope: Scope, stdin: str) -> str:
        expander = self._expander(scope)
        program: Word | None = None
        argv: list[str] = []
        for word in command.words:
            assigns = variables.split_assignment(word.unquoted)
            if assigns and (program is None or program.unquoted in DECLARATIONS):
                argv.append(expander.value(word.pieces))
            else:
                program = program or word
                argv.extend(expander.arguments(word))
        if not expander.certain:
            scope.doubt()
        own = self.started_code and scope.context.workspace_paths.private_tmp
        effect = judge(argv, replace(scope.context, stdin=stdin, own_processes=own))
        effects = [effect, scope.apply(argv)]
        effects.append(_dependence(expander, program.unquoted if program else ""))
        if program and not program.literal:
            effects.append(code("runs a program that is named only when it runs"))
        if any("[$(" in word or "[`" in word for word in argv):
            effects.append(code("holds a subscript that the shell may run as a command"))
        self._record_words(command, scope, combine(*effects))
        for script in effect.scripts:
            self._script(script, command, scope)
        return UNKNOWN if effect.output is None else effect.output

    def _script(self, script: Script, command: SimpleCommand, scope: Scope) -> None:
        arguments = {str(index): value for index, value in enumerate(script.arguments)}
        arguments["@"] = arguments["*"] = " ".join(script.arguments[1:]) or UNKNOWN
        inner = Scope(script.context, scope.variables | arguments, scope.line or command.line)
        self._nested(script.source.replace(UNKNOWN, "${_}"), command.line, inner)

    def _nested(self, source: str, line: int, scope: Scope) -> str:
        if scope.context.depth > MAX_DEPTH + 1:
            return self.walk(too_deep(source, line), scope)
        allowance = scope.context.allowance
        if scope.context.depth >= MAX_DEPTH or not self.expansions.try_to_spend(len(source) // 4):
            return self.walk(flatten(source, line, allowance), scope.child(depth=MAX_DEPTH + 1))
        return self.walk(parse(source, line, allowance), scope)

    def _expander(self, scope: Scope) -> Expander:
        def substitute(piece: Substitution) -> str:
            inner = scope.child(depth=scope.context.depth + 1)
            output = self._nested(piece.source, piece.line, inner)
            return "/dev/fd/63" if piece.is_file else output.rstrip("\n")

        cwd: Path | None = None if scope.context.remote else scope.context.cwd
        return Expander(scope.variables, cwd, substitute, self.expansions)

    def _inputs(self, redirects: tuple[Redirect, ...], scope: Scope) -> str:
        """Returns the text on standard input."""
        stdin = scope.context.stdin
        for redirect in redirects:
            expander = self._expander(scope)
            if redirect.operator == "<<<":
                stdin, effect = expander.value(redirect.target.pieces), Judgement()
            elif redirect.operator == "<":
                names = expander.arguments(redirect.target)
                stdin, effect = UNKNOWN, paths.touch_all(names, ArgumentRole.READ, scope.context)
            else:
                continue
            effect = combine(effect, _dependence(expander, "cat"))
            self.accesses.update(dict.fromkeys(effect.accesses))
            if effect.risk > Risk.SAFE:
                self._record_redirect(redirect, "<", scope, effect)
        return stdin

    def _outputs(self, redirects: tuple[Redirect, ...], scope: Scope, output: str) -> None:
        for redirect in redirects:
            if redirect.operator not in _WRITING and redirect.operator != "<&":
                continue
            names = self._expander(scope).arguments(redirect.target)
            if redirect.operator.endswith("&"):  # `2>&1` copies a descriptor; `>&log` is a file
                names = [name for name in names if name.strip("-0123456789")]
            effect = paths.touch_all(names, ArgumentRole.WRITE, scope.context)
            self.accesses.update(dict.fromkeys(effect.accesses))
            if scope.context.remote and redirect.operator in _REPLACING:
                empties = not output.strip() and redirect.text.startswith((">", "1>", "&>"))
                replaced = (paths.replace_remotely(name, empties=empties) for name in names)
                effect = combine(effect, *replaced)
            elif effect.risk is Risk.WRITE and not output and redirect.text.startswith(">"):
                risk = Risk.WRITE if redirect.operator == ">>" else Risk.DESTRUCTIVE
                effect = combine(effect, Judgement(risk=risk, reason="empties the file"))
            if effect.risk > Risk.SAFE:
                self._record_redirect(redirect, ">", scope, replace(effect, nature=Nature.ACTION))

    def _record_words(self, command: SimpleCommand, scope: Scope, effect: Judgement) -> None:
        words = tuple(word.unquoted for word in command.words)
        literal = all(word.literal for word in command.words)
        self._record(command.text, scope.line or command.line, words, effect, literal)

    def _record_redirect(
        self, redirect: Redirect, sign: str, scope: Scope, effect: Judgement
    ) -> None:
        words, line = (sign, redirect.target.unquoted), scope.line or redirect.line
        self._record(redirect.text, line, words, effect, redirect.target.literal)

    def _record(
        self, text: str, line: int, words: tuple[str, ...], effect: Judgement, literal: bool
    ) -> None:
        self.accesses.update(dict.fromkeys(effect.accesses))
        self.network |= effect.network
        self.renames_folder |= effect.renames_folder
        self.started_code |= effect.nature in (Nature.CODE, Nature.TEST)
        if known := self.parts.get((line, text)):
            before = Judgement(
                known.nature, known.risk, known.reason, invocations=known.invocations
            )
            effect = combine(
                replace(before, removal=known.removal, too_complex=known.too_complex), effect
            )
        reason = effect.reason.replace(UNKNOWN, "*")
        runs = tuple(dict.fromkeys(effect.invocations))
        self.parts[line, text] = Part(
            text,
            line,
            words,
            effect.nature,
            effect.risk,
            reason,
            literal,
            runs,
            effect.removal,
            effect.too_complex,
            effect.starts_tests,
            effect.network or bool(known and known.network),
        )


def _dependence(expander: Expander, program: str) -> Judgement:
    """The risk that comes from what a command's words were expanded with."""
    secret = variables.is_secret_when_printed if program in _PRINTERS else variables.is_secret
    name = next(filter(secret, expander.inherited), None)
    effect = Judgement() if expander.complete else code("expands to more than can be checked")
    if name and program not in _TESTS:
        return combine(effect, Judgement(risk=Risk.SECRET, reason=f"uses the secret in ${name}"))
    return effect
