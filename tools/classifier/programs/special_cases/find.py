"""`find`, whose arguments are a language of their own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from tools.classifier.programs import paths
from tools.classifier.programs.judgement import UNKNOWN, Circumstances, Judgement, combine
from tools.classifier.programs.tables import ArgumentRole
from tools.classifier.reading import Nature, Removal
from tools.core.risk import Risk

_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NAMES = frozenset({"-name", "-iname", "-path", "-ipath", "-wholename"})
_WRITES = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})


def find(
    words: Sequence[str],
    context: Circumstances,
    judge: Callable[[Sequence[str], Circumstances], Judgement],
) -> Judgement:
    words = list(dropwhile(lambda word: word in ("-H", "-L", "-P"), words))
    named = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    starts, expression = named or ["."], words[len(named) :]
    # A search for secret files is harmless; what is then done with them may not be.
    secrets = list(_secret_names(expression, context))[:8]
    found = [f"{start}/{UNKNOWN}{name}" for start in starts[:8] for name in secrets or [""]]
    effects = [Judgement(reason="finds files", output="\n".join(found))]
    role = ArgumentRole.LIST
    rest = iter(expression)
    for word in rest:
        if word in _RUNS:
            command = list(takewhile(lambda argument: argument not in (";", "+"), rest))
            effects += [judge([a.replace("{}", f) for a in command], context) for f in found]
        elif word in _WRITES:
            written = paths.touch(next(rest, ""), ArgumentRole.WRITE, context)
            effects.append(replace(written, nature=Nature.ACTION))
        elif word == "-delete":
            private = all(paths.is_private(start, context) for start in starts)
            risk = Risk.WRITE if private else Risk.DESTRUCTIVE
            reason = "deletes the files that it finds"
            effects.append(Judgement(Nature.ACTION, risk, reason, removal=Removal.DELETE))
            role = ArgumentRole.WRITE
    if any(access.writes for effect in effects for access in effect.accesses):
        role = ArgumentRole.WRITE if any(e.risk is Risk.DESTRUCTIVE for e in effects) else role
    return combine(*effects, paths.touch_all(starts, role, context))


def _secret_names(expression: list[str], context: Circumstances) -> Iterator[str]:
    padded = ["", *expression, "", ""]
    for at, word in enumerate(padded):
        if word in _NAMES and padded[at - 1] not in ("!", "-not") and padded[at + 2] != "-prune":
            name = "/" + padded[at + 1][:255]
            if paths.could_be_secret(name, context.workspace_paths):
                yield name
