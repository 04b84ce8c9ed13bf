"""The preview of Django's `migrate`."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from tools.base import Forecast
from tools.builtin.shell.forecasts.base import Forecaster, split_at
from tools.classifier.sql.parsing import sql_allowance
from tools.classifier.sql.risk import read_sql
from tools.core.errors import ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import some

_PROBE = Path(__file__).with_name("django_probe.py")
_FOR_ANY_COMMAND = ("--settings", "--pythonpath")


def _commands(words: Sequence[str]) -> dict[str, list[str]]:
    program, arguments = split_at(words, "migrate")
    shared = [
        word
        for previous, word in pairwise(["", *arguments])
        if word.startswith(_FOR_ANY_COMMAND) or previous in _FOR_ANY_COMMAND
    ]
    script = f"exec({_PROBE.read_text() + f'report({arguments!r})'!r}, {{}})"
    return {"report": [*program, "shell", *shared, "-c", script]}


def _read(outputs: Mapping[str, str]) -> Forecast:
    try:
        found = json.loads(outputs["report"].strip().rpartition("\n")[2])
        text, losses, code = found["text"], found["losses"], found["code"]
        allowance = sql_allowance()
        losses += [
            f"{name} {finding.reason}"
            for name, sql in found["sql"]
            for finding in dict.fromkeys(read_sql(sql, found["dialect"], allowance).findings)
            if finding.risk is Risk.DESTRUCTIVE
        ]
    except (ValueError, LookupError, TypeError):
        raise ToolError(f"The plan cannot be read. {outputs['report'][-2000:]}") from None
    findings = (Finding(Risk.DESTRUCTIVE, f"In its plan, {some(losses)}."),) if losses else ()
    return Forecast(text, findings, identity=text + code)


FORECASTER = Forecaster(
    {(program, "migrate") for program in ("manage.py", "django-admin", "django")}, _commands, _read
)
