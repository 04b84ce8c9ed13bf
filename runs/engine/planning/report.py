"""A run's final report. Apart from the summary, it comes from the record and not from a model.

`Run.result` keeps the report as it was when the planner finished. People are shown `current`,
which is also true of a run that was cancelled, or undone afterwards.
"""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import cast

from django.core.cache import cache
from django.db.models import QuerySet
from pydantic import BaseModel

from runs.engine.context.changes import (
    family_calls,
    family_ids,
    last_change,
    net_changes,
    pull_request_of,
    standing,
    whereabouts,
)
from runs.engine.drafts import reviews
from runs.engine.drafts.copies import draft_of
from runs.engine.planning import checks
from runs.models import (
    Approval,
    Call,
    CallKind,
    CallStatus,
    CardKind,
    Choice,
    Decision,
    Event,
    Observation,
    Run,
    RunStatus,
    Task,
    TaskStatus,
    total_usage,
)
from runs.planners.controls import Finish
from runs.shapes import events
from tools.changes.draft_facts import RequestTarget
from tools.changes.preview import Preview
from tools.core.text import count, shorten, some

_MOST_LINES = 200
_ONLY_THE_AGENTS_WORD = (
    "Helix ran no check, so any test results are the agent's own word. An owner can add checks in "
    "the workspace's settings."
)


class ChangedFile(BaseModel):
    path: str
    change: str
    added: int
    removed: int


class CheckResult(BaseModel):
    task: str  # empty for a check of the workspace
    command: str
    exit_code: int | None


class DecisionMade(BaseModel):
    actor: str
    choice: str
    card: str
    comment: str


class UndoMade(BaseModel):
    actor: str
    at: datetime
    restored: list[str]  # paths
    not_restored: list[str]  # what stayed as the run left it, and why


class ListedChanges(BaseModel):
    changes: list[ChangedFile] = []
    other_changes: list[str] = []


class Report(ListedChanges):
    summary: str
    ending: str = ""  # done, partial or blocked, if the planner finished the run
    checks: list[CheckResult] = []
    decisions: list[DecisionMade] = []
    critic: str = ""
    not_verified: list[str] = []


class CurrentReport(Report):
    """The report of a run that has ended, as things stand now."""

    status: str
    verified: bool  # every check passed after its last change, and nothing is left in doubt
    undos: list[UndoMade]
    decision_count: int  # `decisions` holds only the first ones
    usage: dict[str, int | float]
    whereabouts: str  # for a run in a draft: where its changes are now
    pull_request: RequestTarget | None


def current(run: Run) -> CurrentReport:
    stored = Report.model_validate(run.result or {"summary": "The run was cancelled."})
    found = compile(run, stored.summary, changes_of(run)(), stored.critic)
    found.ending = stored.ending
    passed = bool(found.checks) and all(check.exit_code == 0 for check in found.checks)
    return CurrentReport(
        **dict(found),
        status=run.status,
        verified=run.status == RunStatus.COMPLETED and passed and not found.not_verified,
        undos=_undos(run),
        decision_count=_decisions_in(run).count(),
        usage=total_usage(run),
        whereabouts=whereabouts(run),
        pull_request=request.target if (request := pull_request_of(run)) else None,
    )


def changes_of(run: Run) -> Callable[[], ListedChanges]:
    """Return a function that lists `net_changes`. It reads only files, so it can run as a job.

    Comparing the files may be slow, and a live page asks often. So the stored list is used while
    it is still true, and a new list is cached until the next undo.
    """
    changed_at = last_change(run)
    changed_since = changed_at and run.finished_at and changed_at > run.finished_at
    if run.result and "changes" in run.result and not changed_since:
        return partial(ListedChanges.model_validate, run.result)
    combine = net_changes(run, with_diffs=False)
    key = f"changes:{run.pk}:{changed_at and changed_at.isoformat()}:{bool(run.pruned_at)}"
    return lambda: cast(ListedChanges, cache.get_or_set(key, lambda: listed(combine())))


def listed(changes: Preview) -> ListedChanges:
    left_out = len(changes.files) - _MOST_LINES
    more_files = [f"{left_out:,} more files"] if left_out > 0 else []
    return ListedChanges(
        changes=[ChangedFile(**dict(file)) for file in changes.files[:_MOST_LINES]],
        other_changes=[*more_files, *changes.notes],
    )


def compile(run: Run, summary: str, changes: ListedChanges, critic: str) -> Report:
    tasks = list(
        Task.objects.filter(run__in=family_ids(run), accepted=True).order_by("run", "position")
    )
    of_the_workspace = checks.latest_of_the_workspace(run)
    return Report(
        **dict(changes),
        summary=summary,
        checks=_check_results([*checks.latest(tasks).values(), *of_the_workspace], tasks),
        decisions=[
            DecisionMade(
                actor=decision.actor,
                choice=decision.choice,
                card=_subject(decision),
                comment=shorten(decision.comment, 300),
            )
            for decision in _decisions_in(run).select_related("approval__call")[:_MOST_LINES]
        ],
        critic=critic,
        not_verified=[
            *_overruled(run),
            *_unchecked(run, tasks, of_the_workspace, changed=bool(changes.changes)),
            *_in_doubt(run),
            *_unlike_the_draft(run),
        ],
    )


def _check_results(made: list[Call], tasks: list[Task]) -> list[CheckResult]:
    keys: dict[str | None, str] = {task.pk: task.key for task in tasks}
    seen = Observation.objects.filter(call__in=made)
    exit_codes = dict(seen.values_list("call", "exit_code"))
    return [
        CheckResult(
            task=keys.get(call.task_id, ""),
            command=call.args["command"],
            exit_code=exit_codes.get(call.pk),
        )
        for call in made
    ]


def _decisions_in(run: Run) -> QuerySet[Decision]:
    return Decision.objects.filter(approval__run__in=family_ids(run))


def _subject(decision: Decision) -> str:
    card = decision.approval
    if card.kind == CardKind.REVIEW:
        return _review_subject(decision)
    if card.call and card.kind in (CardKind.CALL, CardKind.IN_DOUBT):
        return f"{card.tool} {shorten(card.call.gist, 100)}"
    return f"{card.kind} card"


def _review_subject(decision: Decision) -> str:
    chosen = reviews.choices_in(decision)
    if chosen.paths:
        return f"the review, for {some([shorten(path, 100) for path in chosen.paths])}"
    if decision.choice == Choice.PULL_REQUEST:
        return f"the review, from the branch {chosen.branch}"
    if chosen.branch:
        return f"the review, with the name {chosen.branch}"
    if chosen.notes:
        return f"the review, with {count(len(chosen.notes), 'note')} on the diff"
    return "the review"


def _undos(run: Run) -> list[UndoMade]:
    """Return the undos that took back a call of this run, also those asked of its parent."""
    undone = set(family_calls(run).exclude(undone_at=None).values_list("pk", flat=True))
    if not undone:
        return []
    relatives = {run.family_id, run.parent_id or run.pk, *family_ids(run)}
    return [
        UndoMade(
            actor=event.actor,
            at=event.at,
            restored=event.data["paths"],
            not_restored=event.data["cannot_undo"],
        )
        for event in Event.objects.filter(run__in=relatives, type=events.Undone.type).order_by("at")
        if undone.intersection(event.data["calls"])
    ]


def _overruled(run: Run) -> list[str]:
    """Return the critic's objection, if a person let the run finish in spite of it."""
    finish = run.calls.filter(tool=Finish.name, status=CallStatus.SUCCEEDED).exclude(consent=None)
    card = Approval.objects.filter(pk__in=finish.values("consent")).first()
    if card is None:
        return []
    who = card.decisions.values_list("actor", flat=True).last()
    return [f"{card.question_detail.objection} ({who} accepted the run all the same.)"]


def _unchecked(
    run: Run, tasks: list[Task], of_the_workspace: list[Call], *, changed: bool
) -> list[str]:
    done = [task for task in tasks if task.status == TaskStatus.COMPLETED]
    groups = {
        # A runbook's fixed step has no `done_when`, because its call's result confirms it.
        "No check confirms": [
            t for t in done if not t.check_command and t.done_when and not of_the_workspace
        ],
        "Checked before later changes, and not again": checks.outdated(run, done),
        "Not done": [task for task in tasks if task.status != TaskStatus.COMPLETED],
    }
    lines = [
        f"{label}: {some([task.title.rstrip('.') for task in found], 10)}."
        for label, found in groups.items()
        if found
    ]
    if of_the_workspace:
        lines += _outdated(run, of_the_workspace)
    elif run.kind.hosts_an_agent:
        lines += [_ONLY_THE_AGENTS_WORD] if changed and not run.parent_id else []
    elif changed and not lines and not any(task.check_command for task in done):
        lines.append("No task had a check, so only the calls' own results vouch for the changes.")
    unfinished = run.descendants().exclude(status=RunStatus.COMPLETED)
    lines += [f"The child run “{child.title}” was {child.shown_status}." for child in unfinished]
    if run.goal and not tasks and not of_the_workspace and not run.kind.hosts_an_agent:
        lines.append("There was no plan, so no check was run.")
    return lines


def _outdated(run: Run, made: list[Call]) -> list[str]:
    changed_at = last_change(run)
    old = [c.gist for c in made if changed_at and c.finished_at and c.finished_at < changed_at]
    return [f"Checked before later changes, and not again: {some(old, 10)}."] if old else []


def _unlike_the_draft(run: Run) -> list[str]:
    """The checks ran in the draft, so say how the merge gave the folder something else."""
    if run.draft_id is None:
        return []
    merge = standing(run.calls.filter(kind=CallKind.MERGE)).first()
    if merge is None or merge.consent is None:
        return []
    draft, lines = draft_of(run), []
    if draft.remainder:
        lines.append("Only some of the draft's files were applied, and no check ran on just those.")
    if not draft.branch and (combined := reviews.facts_of(merge.consent).combined):
        lines.append(f"Combined with newer edits in the folder after the checks: {some(combined)}.")
    return lines


def _in_doubt(run: Run) -> list[str]:
    doubted = family_calls(run).filter(approvals__kind=CardKind.IN_DOUBT).order_by("created_at")
    return [
        f"Only a person's word confirms: {shorten(call.gist, 100)}"
        if call.status == CallStatus.SUCCEEDED
        else f"It is unknown whether this took effect: {shorten(call.gist, 100)}"
        for call in doubted.exclude(approvals__decisions__choice=Choice.RETRY)
    ]
