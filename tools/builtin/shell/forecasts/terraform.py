"""The preview of `terraform apply PLAN` and `tofu apply PLAN`."""

import json
from collections.abc import Mapping, Sequence

from tools.base import Forecast
from tools.builtin.shell.forecasts.base import Forecaster, split_at
from tools.core.errors import ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import some

_TAKES_A_VALUE = ("-var", "-var-file", "-target", "-replace", "-parallelism", "-lock-timeout")


def _commands(words: Sequence[str]) -> dict[str, list[str]]:
    program, arguments = split_at(words, "apply")
    previous, plan = ["", "-", *arguments][-2:]
    if plan.startswith("-") or previous in _TAKES_A_VALUE:
        # Without a saved plan, Terraform would plan again and apply whatever it finds then.
        raise ToolError(
            "Only a saved plan is what gets applied. Run `plan -out=FILE`, then `apply FILE`."
        )
    return {
        "text": [*program, "show", "-no-color", plan],
        "changes": [*program, "show", "-json", plan],
    }


def _read(outputs: Mapping[str, str]) -> Forecast:
    try:
        changes = json.loads(outputs["changes"]).get("resource_changes", [])
        actions = {change["address"]: set(change["change"]["actions"]) for change in changes}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ToolError("The plan cannot be read.") from None
    kinds = {"destroys": {"delete"}, "replaces": {"delete", "create"}}
    findings = tuple(
        Finding(Risk.DESTRUCTIVE, f"Its plan {verb} {some(lost)}.")
        for verb, wanted in kinds.items()
        if (lost := [address for address, own in actions.items() if own == wanted])
    )
    return Forecast(outputs["text"].strip("\n"), findings)


FORECASTER = Forecaster({("terraform", "apply"), ("tofu", "apply")}, _commands, _read, offline=True)
