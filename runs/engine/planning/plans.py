"""Setting a plan: assessing its risk, asking if necessary, and recording what approval covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runs.engine.context.assessing import fingerprint
from runs.engine.context.permissions import Permissions, permissions_in
from runs.engine.context.tool_context import context_for
from runs.engine.jobs import Steps, off_thread
from runs.engine.planning import known_changes
from runs.engine.planning.known_changes import KnownChanges
from runs.engine.state import calls, cards, first_call, tasks
from runs.engine.state.journal import Journal
from runs.models import (
    DROPPED,
    OPEN_TASK,
    Approval,
    Autonomy,
    Call,
    CardKind,
    Choice,
    Mark,
    Ruling,
    Task,
    TaskStatus,
)
from runs.planners.controls import (
    BrokenNeeds,
    FixedPlan,
    FixedTask,
    KnownCall,
    Plan,
    PlannedTask,
    running_order,
)
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, verdict
from runs.shapes import events
from runs.shapes.card_details import PlanDetail, ShownCall, ShownTask
from runs.shapes.task_check import arguments_of
from tools.base import Tool
from tools.context import Context
from tools.core.errors import Interrupted, Refused
from tools.core.risk import Risk
from tools.core.text import some, storable
from tools.registry import find_tool, tools_named

_PLAN_SECONDS = 60
_APPLIED_WITHOUT_A_DIFF = (
    "If you approve the whole plan, the calls shown and each task's other changes up to its "
    "risk, at most write, are applied without a diff being shown first. Destructive and secret "
    "calls still ask, and so does whatever a rule asks about."
)


_REVIEWED_AT_THE_END = (
    "If you approve the whole plan, the work goes on in a draft, and you review all its changes at "
    "the end. Calls that leave the draft still ask, unless the plan shows them."
)


def propose(journal: Journal, call: Call, plan: Plan) -> Steps[None]:
    """Accept the plan, or open its card. Raises Refused."""
    run = journal.run
    if first := first_call.waiting_for(call):
        known = [KnownCall(tool=first.tool, args=first.args)]
        plan = FixedPlan(tasks=[FixedTask(**dict(plan.tasks[0]), calls=known)])
    run.tasks.filter(accepted=False).delete()  # what is left of a plan that was turned down
    present = {task.key: task for task in run.tasks.all()}
    shown = yield from _assess_tasks(journal, _ordered(plan, present), present)
    changes = KnownChanges()
    if call.by_model and any(task.asks for task in shown):
        changes = yield from off_thread(known_changes.prepare(run, permissions_in(journal)))
    if run.request:  # a pause or a cancel that came meanwhile goes first
        return
    permissions = permissions_in(journal)
    _add_rows(journal, shown, present)
    keys = {task.id for task in shown}
    dropped = [
        task for task in present.values() if task.status in OPEN_TASK and task.key not in keys
    ]
    reasons = _weakened_checks(shown, present)
    if not run.step_by_step:
        asking = [task for task in shown if task.asks]
        would_ask = "would ask outside a draft" if run.draft_id else "would ask"
        reasons += [f"“{task.title}” {would_ask}. {task.asks}" for task in asking[:5]]
    if not reasons:
        _accept(journal, call, shown, cover=False)
        return
    may_approve_whole = permissions.autonomy != Autonomy.ADVISORY and not run.step_by_step
    if changes.caveat:
        reasons.append(changes.caveat)
    if may_approve_whole:
        reasons.append(_REVIEWED_AT_THE_END if run.draft_id else _APPLIED_WITHOUT_A_DIFF)
    offered = {
        Choice.APPROVE: may_approve_whole,
        Choice.STEP_BY_STEP: True,
        Choice.REVISE: call.by_model,
        Choice.REJECT: True,
    }
    cards.open_card(
        journal,
        CardKind.PLAN,
        [choice for choice, is_offered in offered.items() if is_offered],
        call=call,
        risk=max((task.risk for task in shown if task.news), default=Risk.SAFE),
        reasons=reasons,
        detail=PlanDetail(tasks=shown, dropped=[task.title for task in dropped]),
        changes=(changes.change_set, changes.preview),
    )


def accept_card(journal: Journal, card: Approval, *, cover: bool) -> None:
    """Accept a card's plan: as a whole with `cover`, or else step by step from now on."""
    assert card.call
    if not cover:
        journal.run.step_by_step = True
        journal.run.tasks.update(covered_risk="", covered_calls=[])
    _accept(journal, card.call, card.plan_detail.tasks, cover=cover)


def _ordered(plan: Plan, present: Mapping[str, Task]) -> list[PlannedTask]:
    """Return the unfinished tasks in running order. A new plan cannot reopen a completed task."""
    given: dict[str, PlannedTask] = {}
    for task in plan.tasks:
        if given.setdefault(task.id, task) is not task:
            raise Refused(f"Two tasks have the id {task.id!r}.")
    done = [key for key, task in present.items() if task.status == TaskStatus.COMPLETED]
    nothing_open = not any(task.status in OPEN_TASK for task in present.values())
    for key in set(given) & set(done):
        new_check = arguments_of(given[key].check) not in ({}, present[key].check_arguments)
        if new_check or (nothing_open and set(given) <= set(done)):
            raise Refused(f"Task {key!r} is completed. Give further work a task with a new id.")
    needs = {key: task.needs or [] for key, task in given.items() if key not in done}
    try:
        return [given[key] for key in running_order(needs, done)]
    except BrokenNeeds as error:
        raise Refused(str(error)) from None


@dataclass(frozen=True)
class _Assessor:
    """Everything needed to assess a plan's tasks, so that it can be done without the database."""

    permissions: Permissions
    context: Context
    tools: Mapping[str, Tool]


def _assess_tasks(
    journal: Journal, planned: list[PlannedTask], present: Mapping[str, Task]
) -> Steps[list[ShownTask]]:
    """Work out each task's risk, and whether it would ask. Raises Refused."""
    permissions = permissions_in(journal)
    context = context_for(permissions.workspace, journal.run)
    context.created = calls.marked_paths(journal.run, Mark.CREATED)
    called = {call.tool for task in planned for call in _known_calls(task)}
    declared = {name for task in planned for name in task.tools or ()}
    tools = tools_named(declared) | {name: find_tool(name) for name in called}
    assessor = _Assessor(permissions, context, tools)

    def show_all() -> list[ShownTask]:
        context.start_clock(_PLAN_SECONDS)
        return [_show(task, present.get(task.id), assessor) for task in planned]

    return (yield from off_thread(show_all, stop=context.stop))


def _show(task: PlannedTask, row: Task | None, assessor: _Assessor) -> ShownTask:
    permissions, context = assessor.permissions, assessor.context
    # The risk of these three tools depends on a call's arguments, so naming one says nothing.
    names = set(task.tools or ()) - {"shell", "sql", "http_request"}
    declared = [assessor.tools[name] for name in names if name in assessor.tools]
    risk = max([task.risk or Risk.WRITE, *(context.risks.get(t.name, t.risk) for t in declared)])
    level = Facts(risk=risk, autonomy=permissions.autonomy, threshold=permissions.threshold)
    known = [_show_call(call, assessor) for call in _known_calls(task)]
    check = arguments_of(task.check)
    shown = ShownTask(
        id=task.id,
        title=task.title,
        done_when=task.done_when,
        needs=task.needs or [],
        check=check.get("command", ""),
        check_options={name: value for name, value in check.items() if name != "command"},
        risk=max([risk, *(call.risk for call, _ in known)]),
        calls=[call for call, _ in known],
        agent=task.agent if isinstance(task, FixedTask) else "",
    )
    if row is None or row.status not in OPEN_TASK:
        shown.news = "added"
    elif _is_wider(shown, row):
        shown.news = "changed"
    of_those_that_can_work = (facts for call, facts in known if not call.advice)
    verdicts = [verdict(facts) for facts in (*of_those_that_can_work, level)]
    asking = (each.reason for each in verdicts if each.ruling == Ruling.ASK)
    shown.asks = next(asking, "") if shown.news else ""
    return shown


def _is_wider(task: ShownTask, row: Task) -> bool:
    """Return whether the task goes beyond the stored one. New wording counts as a new task."""
    return (
        task.title != row.title
        or task.done_when != row.done_when
        or task.risk > Risk(row.risk)
        or not set(task.fingerprints) <= set(row.known_calls)
    )


def _known_calls(task: PlannedTask) -> list[KnownCall]:
    if isinstance(task, FixedTask):
        return list(task.calls)
    commands = [*(task.commands or ()), task.check]
    return [KnownCall(tool="shell", args=arguments_of(each)) for each in commands if each]


def _show_call(call: KnownCall, assessor: _Assessor) -> tuple[ShownCall, Facts]:
    """Assess a known call. If that fails, the plan does not cover it, and it is judged later."""
    tool, permissions = assessor.tools[call.tool], assessor.permissions
    given: dict[str, Any] = dict(call)
    try:
        assessor.context.checkpoint()
        assessment = tool.assess(assessor.context, call.args)
    except (Refused, Interrupted):
        facts = Facts(
            risk=tool.risk, autonomy=permissions.autonomy, threshold=permissions.threshold
        )
        return ShownCall(**given, risk=tool.risk), facts
    mark = fingerprint(tool, call.args, assessment) if call.final else ""
    subject = Subject.of(call.tool, assessment.known_risk, assessment)
    facts = permissions.expected_facts(subject, assessment, authority=call.authority)
    given["cautions"] = list(assessment.cautions)
    if missing := assessment.missing:
        given |= {"advice": missing.advice, "missing_connection": missing.server}
    return ShownCall(**given, risk=subject.risk, fingerprint=mark), facts


def _weakened_checks(shown: list[ShownTask], present: Mapping[str, Task]) -> list[str]:
    """Name the checks that a plan may not change or drop unasked.

    It could hide a failure that way, or point a check at another system.
    """
    checks = {task.id: task.check_arguments for task in shown}
    reasons = []
    for key, task in present.items():
        if task.status not in OPEN_TASK or task.check_arguments in ({}, checks.get(key)):
            continue
        verb = "changes" if checks.get(key) else "drops"
        if tasks.check_is_failing(task):
            reasons.append(f"It {verb} a failing check: {task.check_command}")
        elif connections := task.check_options.get("connections"):
            reasons.append(f"It {verb} a check through {some(connections)}: {task.check_command}")
    return reasons


def _add_rows(journal: Journal, shown: list[ShownTask], present: Mapping[str, Task]) -> None:
    """Save the new tasks so that they are visible. None starts before the plan is accepted."""
    new = [task for task in shown if task.id not in present]
    Task.objects.bulk_create(
        Task(run=journal.run, key=task.id, position=position, **_columns(task))
        for position, task in enumerate(new, len(present))
    )


def _columns(task: ShownTask) -> dict[str, Any]:
    return {
        "title": task.title,
        "done_when": task.done_when,
        "needs": task.needs,
        "check_command": task.check,
        "check_options": task.check_options,
        "agent": task.agent,
        "risk": task.risk.value,
        "known_calls": task.fingerprints,
    }


def _accept(journal: Journal, call: Call, shown: list[ShownTask], *, cover: bool) -> None:
    rows = {task.key: task for task in journal.run.tasks.all()}
    keys = {task.id for task in shown}
    first = not any(row.accepted for row in rows.values())
    rest = [row for key, row in rows.items() if key not in keys]
    dropped = [row for row in rest if row.status in OPEN_TASK]
    for position, row in enumerate(rest):
        _update(row, {"position": position})
    for position, task in enumerate(shown, len(rest)):
        row = rows[task.id]
        _update(row, {**_columns(task), **_cover(row, task, cover), "position": position})
        if row.status not in OPEN_TASK:
            row.summary = ""
            journal.set_task(row, TaskStatus.PENDING)
    journal.run.tasks.filter(accepted=False).update(accepted=True)
    plan_set = events.PlanSet(
        added=[task.id for task in shown if task.news == "added"],
        changed=[task.id for task in shown if task.news == "changed"],
        dropped=[row.key for row in dropped],
        first=first,
    )
    journal.emit(plan_set)
    for row in dropped:
        row.summary = DROPPED
        journal.set_task(row, TaskStatus.SKIPPED)
    calls.observe(journal, call, f"The plan is set. {whats_next(tasks.advance(journal))}", ok=True)


def whats_next(task: Task | None) -> str:
    if task is None:
        return "No task is open."
    return storable(f"The task in progress is {task.key!r}: {task.title}")


def _cover(row: Task, task: ShownTask, approved: bool) -> dict[str, Any]:
    """Return the columns that say which of the task's calls may run without a card."""
    if approved and (task.news or not row.covered_risk):
        ceiling = min(task.risk, Risk.WRITE).value
        return {"covered_risk": ceiling, "covered_calls": task.fingerprints}
    return {"covered_risk": "", "covered_calls": []} if task.news else {}


def _update(row: Task, values: dict[str, Any]) -> None:
    changed = [name for name, value in values.items() if getattr(row, name) != value]
    for name in changed:
        setattr(row, name, values[name])
    row.save(update_fields=changed)
