"""The working folder and the variables of one shell, as its commands change them."""

import os
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from tools.classifier.programs import variables
from tools.classifier.programs.judgement import UNKNOWN, Circumstances, Judgement, combine

DECLARATIONS = frozenset({"export", "declare", "typeset", "local", "readonly"})
_FILLERS = frozenset({"read", "mapfile", "readarray", "getopts", "unset"})
_MAX_VARIABLES = 256


@dataclass
class Scope:
    context: Circumstances
    variables: dict[str, str]
    line: int | None = None  # inside `bash -c`, the line of the outer command
    changes: int = 0
    previous: Path | None = None  # where `cd -` and `popd` lead

    def __post_init__(self) -> None:
        self.variables["PWD"] = str(self.context.cwd)

    def child(self, *, stdin: str | None = None, depth: int | None = None) -> "Scope":
        """The scope of a subshell, whose changes end with it."""
        stdin = self.context.stdin if stdin is None else stdin
        context = replace(self.context, stdin=stdin, depth=depth or self.context.depth)
        return Scope(context, dict(self.variables), self.line, previous=self.previous)

    def feed(self, stdin: str) -> None:
        if stdin != self.context.stdin:
            self.context = replace(self.context, stdin=stdin)

    def doubt(self) -> None:
        self.context = replace(self.context, certain=False)

    def assign(self, name: str, value: str) -> None:
        if name in self.variables or len(self.variables) < _MAX_VARIABLES:
            self.variables[name] = value
        self.changes += 1

    def apply(self, argv: list[str]) -> Judgement:
        """Follows a command that changes the shell itself."""
        prefix = list(takewhile(variables.split_assignment, argv))
        program, *arguments = argv[len(prefix) :] or [""]
        if program in ("cd", "pushd", "popd"):
            self._change_folder(program, arguments)
        if program in _FILLERS or (program == "printf" and arguments[:1] == ["-v"]):
            names = arguments[1:2] if program == "printf" else arguments
            return self._set([f"{name}={UNKNOWN}" for name in names])
        return self._set(arguments if program in DECLARATIONS else [] if program else prefix)

    def _set(self, words: list[str]) -> Judgement:
        effects = []
        for word in words:
            if assignment := variables.split_assignment(word):
                name, value = assignment
                if word.startswith(f"{name}+="):
                    value = self.variables.get(name, UNKNOWN) + value
                self.assign(name, os.path.expanduser(value) if UNKNOWN not in value else value)
                effects.append(variables.setting(name, value, self.context))
        return combine(*effects)

    def _change_folder(self, program: str, arguments: list[str]) -> None:
        target = next((a for a in arguments if a == "-" or not a.startswith("-")), "~")
        here = self.context.cwd
        if program == "popd" or target == "-":
            target = str(self.previous or UNKNOWN)
        self.changes += 1
        if UNKNOWN in target:
            self.doubt()
            return
        folder = os.path.normpath(here / os.path.expanduser(target))
        if len(folder) > 4_096:
            self.doubt()
            return
        certain = self.context.certain and os.path.isdir(folder)
        self.context = replace(self.context, cwd=Path(folder), certain=certain)
        self.previous = here
        self.variables |= {"PWD": folder, "OLDPWD": str(here)}
