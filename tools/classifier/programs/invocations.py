"""A command in the form in which rules compare it: `git -C x push -f` is a `git push`."""

import re
from collections.abc import Iterator, Sequence

from tools.classifier.programs.arguments import Option, sort_arguments
from tools.classifier.programs.judgement import UNKNOWN
from tools.classifier.programs.tables import lookup
from tools.classifier.reading import Invocation

_VERSIONED = re.compile(r"(python|pip|node|ruby|php)[\d.]+")
_INTERPRETERS = frozenset({"python", "node", "ruby", "php", "bash", "sh", "zsh", ".", "source"})


def invocations(argv: Sequence[str]) -> tuple[Invocation, ...]:
    """The plain reading first. There is a second if an unknown option may have taken a value."""
    name = argv[0].rpartition("/")[2]
    found = sort_arguments(*lookup(name), argv[1:])
    lead = [_VERSIONED.sub(r"\1", name), *found.name.split()[1:]]
    options = tuple(dict.fromkeys(_spellings(found.leading + found.options)))
    sure = [operand.value for operand in found.operands if not operand.doubtful]
    readings = (
        Invocation(tuple(None if UNKNOWN in word else word for word in lead + rest), options)
        for rest in (found.values, sure)
    )
    # `bash ./deploy.sh` is a `deploy.sh` before all else.
    script = found.operands[0] if lead[0] in _INTERPRETERS and found.operands else None
    inner = (
        invocations([script.value, *argv[script.position + 2 :]])
        if script and len(argv) < 200
        else ()
    )
    return tuple(dict.fromkeys((*inner, *readings)))


def _spellings(options: Sequence[Option]) -> Iterator[str]:
    for option in options:
        # The letters of `-rf` follow it as options of their own.
        if option.name.startswith("--") or len(option.name) == 2 or option.value is not None:
            yield option.name.replace(UNKNOWN, "*")
        if option.value is not None:
            yield f"{option.name}={option.value}".replace(UNKNOWN, "*")
