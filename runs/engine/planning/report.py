"""A run's final report. Apart from the summary, it comes from the record and not from a model."""

import re

from pydantic import BaseModel

from runs.engine.planning import checks
from runs.engine.state.journal import Journal
from runs.models import Approval, CallStatus, Decision, Run, RunStatus, Task, TaskStatus
from tools.changes.preview import Preview
from tools.core.text import shorten, some

_MOST_LINES = 200


class ChangedFile(BaseModel):
    path: str
    change: str
    added: int
    removed: int


class CheckResult(BaseModel):
    task: str
    command: str
    exit_code: int | None


class DecisionMade(BaseModel):
    actor: str
    choice: str
    card: str
    comment: str


class Report(BaseModel):
    summary: str
    changes: list[ChangedFile] = []
    other_changes: list[str] = []
    checks: list[CheckResult] = []
    decisions: list[DecisionMade] = []
    critic: str = ""
    not_verified: list[str] = []


def compile(
    journal: Journal, summary: str, changes: Preview, critic: str, *, overruled: bool
) -> Report:
    run = journal.run
    family = [run.pk, *run.descendants().values_list("pk", flat=True)]
    tasks = list(Task.objects.filter(run__in=family, accepted=True).order_by("run", "position"))
    checked = [
        (task, check) for task in tasks if task.check_command and (check := checks.latest(task))
    ]
    left_out = len(changes.files) - _MOST_LINES
    more_files = [f"{left_out:,} more files"] if left_out > 0 else []
    not_verified = _not_verified(journal, tasks, bool(changes.files))
    if overruled:
        not_verified.insert(0, critic)
    return Report(
        summary=summary,
        changes=[ChangedFile(**dict(file)) for file in changes.files[:_MOST_LINES]],
        other_changes=[*more_files, *changes.notes],
        checks=[
            CheckResult(
                task=task.key,
                command=check.args["command"],
                exit_code=check.observations.values_list("exit_code", flat=True).last(),
            )
            for task, check in checked
        ],
        decisions=_decisions(run),
        critic="" if overruled else critic,
        not_verified=not_verified,
    )


def overruled_by(card: Approval) -> str:
    who = card.decisions.values_list("actor", flat=True).last()
    return f"{card.question_detail.objection} ({who} accepted the run all the same.)"


def _decisions(run: Run) -> list[DecisionMade]:
    family = [run.pk, *run.descendants().values_list("pk", flat=True)]
    made = Decision.objects.filter(approval__run__in=family).select_related("approval__call")
    return [
        DecisionMade(
            actor=decision.actor,
            choice=decision.choice,
            card=_subject(decision.approval),
            comment=shorten(decision.comment, 300),
        )
        for decision in made[:_MOST_LINES]
    ]


def _subject(card: Approval) -> str:
    if card.call and card.kind in ("call", "in_doubt"):
        return f"{card.tool} {shorten(card.call.gist, 100)}"
    return f"{card.kind} card"


def _not_verified(journal: Journal, tasks: list[Task], changed: bool) -> list[str]:
    run = journal.run
    done = [task for task in tasks if task.status == TaskStatus.COMPLETED]
    groups = {
        # A runbook's fixed step has no `done_when`, because its call's result confirms it.
        "No check confirms": [t for t in done if not t.check_command and t.done_when],
        "Checked before later changes, and not again": checks.outdated(
            journal, [task for task in done if task.check_command]
        ),
        "Not done": [task for task in tasks if task.status != TaskStatus.COMPLETED],
    }
    lines = [
        f"{label}: {some([task.title for task in found], 10)}."
        for label, found in groups.items()
        if found
    ]
    if changed and not lines and not any(task.check_command for task in done):
        lines.append("No task had a check, so only the calls' own results vouch for the changes.")
    unfinished = run.descendants().exclude(status=RunStatus.COMPLETED)
    lines += [f"The child run “{child.title}” was {child.status}." for child in unfinished]
    if run.goal and not tasks:
        lines.append("There was no plan, so no check was run.")
    doubted = run.calls.filter(approvals__kind="in_doubt", status=CallStatus.SUCCEEDED)
    return lines + [f"Only a person's word confirms: {shorten(c.gist, 100)}" for c in doubted]


def as_markdown(run: Run) -> str:
    report = Report.model_validate(run.result or {"summary": "The run was cancelled."})
    usage = run.usage
    sections = {
        "Changes": [
            f"{file.change} {_code(file.path)} (+{file.added} -{file.removed})"
            for file in report.changes
        ]
        + [_plain(note) for note in report.other_changes],
        "Checks": [f"{_code(c.command)} exited with {c.exit_code}" for c in report.checks],
        "Critic": [_plain(report.critic)] if report.critic else [],
        "Decisions": [
            f"{_plain(d.actor)} chose {_code(d.choice)} on {_code(d.card)}"
            + (f": {_plain(d.comment)}" if d.comment else "")
            for d in report.decisions
        ],
        "Not verified": list(map(_plain, report.not_verified)),
        "Cost": [
            f"${usage['cost_usd']:.4f}; {usage['tokens']:,} tokens, {usage['turns']:,} turns, "
            f"{usage['tool_calls']:,} tool calls, {usage['seconds']:,.0f} s of work",
            *map(_plain, run.warnings),
        ],
    }
    lists = (
        "\n".join([f"## {title}\n", *(f"- {line}" for line in lines)])
        for title, lines in sections.items()
        if lines
    )
    heading = f"# {_plain(run.title)}\n\nStatus: {run.status}"
    return "\n\n".join([heading, report.summary, *lists]) + "\n"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|&!]", r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"
