"""The report of a run that has ended, and its Markdown."""

import re

from django.utils import timezone

from runs.engine.planning.report import CurrentReport, UndoMade, current
from runs.errors import Conflict
from runs.models import Run, progress_of
from runs.services.access import Actor, find
from tools.core.text import count, some

__all__ = ["CurrentReport", "as_markdown", "current", "of_run", "repeats_the_last_reply"]


def of_run(*, actor: Actor, run_id: str) -> CurrentReport:
    return current(_ended(actor, run_id))


def repeats_the_last_reply(run: Run) -> bool:
    """Whether the summary is an answer in prose, which a page already shows among the steps."""
    said = run.turns.order_by("seq").values_list("text", flat=True).last()
    return bool(said) and said == (run.result or {}).get("summary")


def as_markdown(*, actor: Actor, run_id: str) -> str:
    run = _ended(actor, run_id)
    report, progress = current(run), progress_of(run)
    sections = {
        "Tasks": [f"{progress} done"] if progress.total else [],
        "Changes": _changes(report),
        "Undone": [line for undo in report.undos for line in _undo(undo)],
        "Checks": [
            f"{_code(check.command)} did not finish"
            if check.exit_code is None
            else f"{_code(check.command)} exited with {check.exit_code}"
            for check in report.checks
        ],
        "Verified": ["Every check passed after the last change."] if report.verified else [],
        "Critic": [_plain(report.critic)] if report.critic else [],
        "Decisions": _decisions(report),
        "Not verified": list(map(_plain, report.not_verified)),
        "Warnings": list(map(_plain, run.warnings)),
        "Cost": [_cost(report)],
    }
    lists = (
        "\n".join([f"## {title}\n", *(f"- {line}" for line in lines)])
        for title, lines in sections.items()
        if lines
    )
    undone = ", with changes undone" if report.undos else ""
    heading = f"# {_plain(run.title)}\n\nStatus: {run.shown_status}{undone}"
    opening = [heading, _whereabouts(report), report.summary]
    return "\n\n".join([*filter(None, opening), *lists]) + "\n"


def _ended(actor: Actor, run_id: str) -> Run:
    run = find(actor, Run, run_id)
    if not run.is_final:
        raise Conflict("The run has not ended, so it has no report yet.")
    return run


def _whereabouts(report: CurrentReport) -> str:
    """A pull request's address stays a link."""
    if not report.pull_request:
        return _plain(report.whereabouts)
    url = report.pull_request.url
    return f"<{url}>".join(_plain(part) + " " for part in report.whereabouts.split(url)).strip()


def _changes(report: CurrentReport) -> list[str]:
    files = [f"{f.change} {_code(f.path)} (+{f.added} -{f.removed})" for f in report.changes]
    return [*files, *map(_plain, report.other_changes)]


def _undo(undo: UndoMade) -> list[str]:
    what = some(list(map(_code, undo.restored)), 20) or "git's internals and caches"
    when = f"{timezone.localtime(undo.at):%Y-%m-%d at %H:%M %Z}"
    return [
        f"{_plain(undo.actor)} undid the changes to {what} on {when}",
        *(f"Not undone: {_plain(left)}" for left in undo.not_restored),
    ]


def _decisions(report: CurrentReport) -> list[str]:
    lines = [
        f"{_plain(made.actor)} chose {_code(made.choice.replace('_', ' '))} on {_code(made.card)}"
        + (f": {_plain(made.comment)}" if made.comment else "")
        for made in report.decisions
    ]
    if left_out := report.decision_count - len(lines):
        lines.append(f"The audit has {count(left_out, 'more decision')}.")
    return lines


def _cost(report: CurrentReport) -> str:
    usage = report.usage
    return (
        f"${usage['cost_usd']:.4f}; {usage['tokens']:,.0f} tokens, {usage['turns']:,.0f} turns, "
        f"{usage['tool_calls']:,.0f} tool calls, {usage['seconds']:,.0f} s of work"
    )


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|&!]", r"\\\g<0>", " ".join(text.split()))


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"
