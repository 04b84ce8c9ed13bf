"""Collecting from the record what the critic is shown."""

import json

from django.db.models import Q, QuerySet

from runs.engine.context.changes import family_calls
from runs.models import Call, CallKind, Run
from runs.planners.base import Dossier
from runs.planners.controls import Ask, Delegate
from runs.planners.model.window import earlier_runs
from tools.changes.preview import Preview
from tools.core.attached import Attached
from tools.core.text import head_and_tail

_WITHOUT_EFFECT = (CallKind.CONTROL, CallKind.AGENT, CallKind.PERMISSION)
_MOST_CALLS = 60
_MOST_EARLIER_RUNS = 3
_MOST_EARLIER_CALLS = 15


def dossier_on(run: Run, summary: str, changes: Preview) -> Dossier:
    earlier = list(earlier_runs(run).order_by("-created_at")[:_MOST_EARLIER_RUNS])[::-1]
    observations = _latest(family_calls(run), _MOST_CALLS)
    if not changes.files:  # the goal may be a question about earlier work
        before = _latest(Call.objects.filter(run__in=earlier), _MOST_EARLIER_CALLS, with_edits=True)
        observations[:0] = [f"(in an earlier run) {each}" for each in before]
    return Dossier(
        goal=_noting_files(run.goal, run.attached),
        earlier=[_goal_and_report(each) for each in earlier],
        guidance=[_noting_files(each.text, each.attached) for each in run.messages.order_by("seq")],
        tasks=[
            f"{task.title} ({task.status}). Done when: {task.done_when}"
            for task in run.tasks.filter(accepted=True)
        ],
        observations=observations,
        changes=changes,
        claim=summary,
    )


def _noting_files(text: str, files: list[Attached]) -> str:
    """Otherwise the critic would take what the agent found in them for made up."""
    names = ", ".join(file.name for file in files)
    return (
        f"{text}\n[The agent was also given {names}, which you are not shown.]" if files else text
    )


def _goal_and_report(run: Run) -> str:
    report = head_and_tail((run.result or {}).get("summary", ""), 600)
    goal = head_and_tail(run.goal, 600)
    return f"Goal: {goal}\nThe agent's report ({run.shown_status}): {report}"


def _latest(calls: QuerySet[Call], most: int, *, with_edits: bool = False) -> list[str]:
    """`with_edits` is for calls whose changes are not in the diff."""
    did_something = ~Q(kind__in=_WITHOUT_EFFECT) | Q(tool__in=(Ask.name, Delegate.name))
    shown = calls.filter(did_something).exclude(finished_at=None).order_by("-finished_at")
    latest = shown.prefetch_related("observations")[:most]
    return [_describe(call, with_edits) for call in latest][::-1]


def _describe(call: Call, with_edits: bool) -> str:
    undone = " and was undone" if call.undone_at else ""
    output = "".join(head_and_tail(seen.text, 8000) for seen in call.observations.all())
    if call.tool == "edit_file" and with_edits:
        output += f"\n{head_and_tail(json.dumps(call.args, ensure_ascii=False), 1000)}"
    if call.kind == CallKind.REPORTED:
        undone += " (only the agent says so)"
    return f"{call.tool} {call.gist} → {call.status}{undone} {call.note}\n{output}"
