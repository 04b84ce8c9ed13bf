"""The preview of `kubectl apply`."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from tools.base import Forecast
from tools.builtin.shell.forecasts.base import Forecaster, split_at
from tools.core.risk import Finding, Risk
from tools.core.text import some

_ONLY_FOR_APPLY = re.compile(
    r"--(wait|record|overwrite|force|validate|timeout|grace-period|output)(=.*)?|-o.*"
)
_WITH_A_VALUE = ("--timeout", "--grace-period", "--output", "-o")
# Each object has a header that names temporary files, with their times.
_HEADER = re.compile(r"^diff -u -N \S+/([^/\s]+) \S+\n--- .*\n\+\+\+ .*", re.MULTILINE)
# Lines that the server makes up afresh for every trial, or changes by itself.
_INCIDENTAL = re.compile(
    r"^[-+ ] +(uid|creationTimestamp|resourceVersion|generation|clusterIP|nodePort): .*\n"
    r"|^\+ +- [\d.]{7,}\n|^@@ .*\n|^ .*\n",
    re.MULTILINE,
)


def _commands(words: Sequence[str]) -> dict[str, list[str]]:
    program, arguments = split_at(words, "apply")
    shared = [
        word
        for previous, word in pairwise(["", *arguments])
        if not _ONLY_FOR_APPLY.fullmatch(word) and previous not in _WITH_A_VALUE
    ]
    return {"diff": [*program, "diff", *shared]}


def _read(outputs: Mapping[str, str]) -> Forecast:
    text = _HEADER.sub(r"=== \1", outputs["diff"])
    gone = re.findall(r"^=== (\S+)\n@@ -\S+ \+0,0 @@", text, re.MULTILINE)
    findings = (Finding(Risk.DESTRUCTIVE, f"Its diff deletes {some(gone)}."),) if gone else ()
    return Forecast(
        text or "Nothing would change.", findings, identity=f"={_INCIDENTAL.sub('', text)}"
    )


# `kubectl diff` exits 1 when there is a difference.
FORECASTER = Forecaster({("kubectl", "apply")}, _commands, _read, good_exits=("0", "1"))
