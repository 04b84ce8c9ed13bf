"""A backtest over 100,000 calls, against only reading them.

    python -m benchmarks.backtest

The calls are copies of a real run's, each with other words, so that no two are alike.
"""

import json
import statistics
from functools import partial
from typing import Any

from benchmarks.bench import driving, installation, milliseconds, wait_for

CALLS = 100_000
COMMANDS = ("touch NAME", "ls && echo a > NAME", "mkdir -p docs/NAME", "echo NAME | wc -c")
RULES: list[dict[str, str]] = [
    {"ruling": "allow", "tool": "shell", "prefix": "touch"},
    {"ruling": "allow", "tool": "shell"},
    {"ruling": "ask", "tool": "shell", "prefix": "echo"},
    {"ruling": "deny", "tool": "*", "path": "docs/"},
]


def fill(actor: Any) -> Any:
    from runs.models import Call
    from runs.models.base import new_id
    from runs.services.runs import deciding, starting
    from runs.services.workspaces import workspaces

    workspace = workspaces.create(actor=actor, name="bench")
    tasks = [
        {"id": f"t{n}", "tool": "shell", "args": {"command": command.replace("NAME", f"NAME{n}")}}
        for n, command in enumerate(COMMANDS)
    ]
    with driving():
        run = starting.start(
            actor=actor, workspace_id=workspace.pk, runbook=json.dumps({"tasks": tasks})
        )
        for choice in ("step_by_step", *["approve"] * 3):
            card = wait_for(run.approvals.filter(status="pending").first)
            deciding.decide(actor=actor, approval_id=card.pk, choice=choice, digest=card.digest)
        wait_for(workspace.runs.filter(status="completed").exists)
    real = list(run.calls.filter(kind="tool").values())

    def copy(number: int) -> Call:
        fields = real[number % len(real)]
        own = json.dumps([fields["args"], fields["subject"]]).replace("NAME", f"n{number}")
        args, subject = json.loads(own)
        return Call(**fields | {"id": new_id(), "args": args, "subject": subject})

    Call.objects.bulk_create(map(copy, range(CALLS - len(real))), batch_size=500)
    return workspace


def main() -> None:
    actor = installation()
    from django.db.models import TextField
    from django.db.models.functions import Cast

    from runs.models import Call
    from runs.services.policy import rules

    workspace = fill(actor)
    texts = Call.objects.values_list(*(Cast(name, TextField()) for name in ("subject", "facts")))
    read = milliseconds(lambda: sum(1 for _ in texts.iterator(5000)))
    print(f"Reading the subjects and facts of {CALLS:,} calls takes {read:,.0f} ms.\n")
    print("| Rule | Calls changed | ms | Ratio to reading |\n|---|---|---|---|")
    for rule in RULES:
        work = partial(rules.try_out, actor=actor, workspace_id=workspace.pk, given=[rule])
        took = statistics.median(milliseconds(work) for _ in range(3))
        changed = len(work().backtest.changed)
        print(f"| {' '.join(rule.values())} | {changed:,} | {took:,.0f} | {took / read:.2f} |")


if __name__ == "__main__":
    main()
