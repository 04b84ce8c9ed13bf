"""Recording what a hosted agent says of itself. None of it counts as evidence."""

from runs.engine.context.permissions import permissions_in
from runs.engine.planning import model_requests, turns
from runs.engine.state import budgets, call_fields, calls, progress
from runs.engine.state.journal import Journal
from runs.models import DROPPED, OPEN_TASK, Call, CallKind, CallStatus, TaskStatus
from runs.planners.base import Proposal, Thought
from runs.shapes import events
from runs.shapes.hosting import HostingState
from tools.hosted.news import PlanItem, Planned, Report, Said, SessionOpened, Spent, Step

_BY_THE_AGENT = "[Reported by the agent.]"
_BEGUN_ANEW = "The agent could not load its session, so it begins anew with a summary of its work."
_STATUSES = {
    "in_progress": TaskStatus.IN_PROGRESS,
    "completed": TaskStatus.COMPLETED,
    "cancelled": TaskStatus.SKIPPED,
}


def record(journal: Journal, state: HostingState, report: Report) -> None:
    match report:
        case SessionOpened():
            if state.session and not report.is_loaded:
                journal.emit(events.Warned(text=_BEGUN_ANEW))
            state.session = report.session
        case Said():
            turns.store(journal, Thought(text=report.text, reasoning=report.reasoning))
        case Step():
            _record_step(journal, report)
        case Planned():
            _record_plan(journal, report.items)
        case Spent():
            _record_usage(journal, report)


def skip_open_tasks(journal: Journal) -> None:
    """The agent has ended its turn, so what it has not reported as done is not."""
    for task in journal.run.tasks.filter(status__in=OPEN_TASK):
        journal.set_task(task, TaskStatus.SKIPPED)


def _record_step(journal: Journal, step: Step) -> None:
    run = journal.run
    begun = run.calls.filter(finished_at=None, kind=CallKind.REPORTED, ref=step.id).first()
    call = begun or _begin_step(journal, step)
    if step.ok is not None:
        call_fields.note_time_since_its_start(call)
        progress.begin_step(run, permissions_in(journal).stuck_turns)
        calls.observe(journal, call, step.output, ok=step.ok, remark=_BY_THE_AGENT)


def _begin_step(journal: Journal, step: Step) -> Call:
    proposal = Proposal(step.tool, step.args, ref=step.id, kind=CallKind.REPORTED)
    call = calls.propose(journal, proposal, None)
    budgets.spend(journal.run, tool_calls=1)
    call_fields.note_start(call)
    journal.set_call(call, CallStatus.RUNNING)
    return call


def _record_plan(journal: Journal, items: list[PlanItem]) -> None:
    """Each report is the whole plan, and an item is known by its words."""
    rows = list(journal.run.tasks.all())
    unlisted = {row.title: row for row in rows}
    added: list[str] = []
    for position, item in enumerate({item.title: item for item in items}.values()):
        status = _STATUSES.get(item.status, TaskStatus.PENDING)
        if (row := unlisted.pop(item.title, None)) is None:
            added.append(key := str(len(rows) + len(added) + 1))
            row = journal.run.tasks.create(
                key=key, title=item.title, position=position, accepted=True
            )
        row.position, row.summary = position, ""
        if row.status != status:
            journal.set_task(row, status)
        else:
            row.save()
    dropped = [row for row in unlisted.values() if row.status != TaskStatus.COMPLETED]
    dropped = [row for row in dropped if not row.was_dropped]
    if added or dropped:
        keys = [row.key for row in dropped]
        journal.emit(events.PlanSet(added=added, changed=[], dropped=keys, first=not rows))
    for row in dropped:
        row.summary = DROPPED
        journal.set_task(row, TaskStatus.SKIPPED)


def _record_usage(journal: Journal, spent: Spent) -> None:
    model_requests.record_usage(journal, Thought(**spent.model_dump(exclude={"kind"})))
    if spent.input_tokens:
        tokens = spent.input_tokens + spent.output_tokens
        journal.run.context = {"model": spent.model, "tokens": tokens, "window": spent.window}
