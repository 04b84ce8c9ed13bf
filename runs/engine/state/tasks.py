"""Which task is in progress, and when one counts as done. A planner's word is not enough."""

from collections.abc import Sequence

from django.db.models import Q

from runs.engine.state import progress
from runs.engine.state.journal import Journal
from runs.models import OPEN_TASK, Call, CallKind, CallStatus, Run, Task, TaskStatus, statements
from runs.planners.controls import Answer, Ask, Delegate

_CONTROLS_THAT_ARE_EVIDENCE = (Ask.name, Answer.name, Delegate.name)
_IN_PROGRESS = statements.Query(
    lambda run: Task.objects.filter(run=run, status=TaskStatus.IN_PROGRESS)[:1]
)
_ACCEPTED = statements.Query(
    lambda run: Task.objects.filter(run=run, accepted=True).values_list("pk")[:1]
)
_NEXT_PENDING = statements.Query(
    lambda run: Task.objects.filter(run=run, status=TaskStatus.PENDING, accepted=True)[:1]
)
_PLANNED = statements.Query(
    lambda run, key: Task.objects.filter(run=run, key=key, accepted=True).exclude(
        status=TaskStatus.SKIPPED
    )
)
_EVIDENCE = Q(status=CallStatus.SUCCEEDED) & (
    Q(kind__in=(CallKind.TOOL, CallKind.CHECK)) | Q(tool__in=_CONTROLS_THAT_ARE_EVIDENCE)
)
_OWN_EVIDENCE = statements.Query(
    lambda task: Call.objects.filter(_EVIDENCE, task=task).values_list("pk")[:1]
)


def planned(run: Run, key: str) -> Task | None:
    return _PLANNED.first(run.pk, key)


def in_progress(run: Run) -> Task | None:
    return _IN_PROGRESS.first(run.pk)


def has_plan(run: Run) -> bool:
    return bool(_ACCEPTED.rows(run.pk))


def open_keys(run: Run) -> list[str]:
    return list(run.tasks.filter(status__in=OPEN_TASK, accepted=True).values_list("key", flat=True))


def advance(journal: Journal) -> Task | None:
    """Make the first open task the one in progress. Positions already respect `needs`."""
    current = in_progress(journal.run)
    waiting = _NEXT_PENDING.first(journal.run.pk)
    if waiting is None or (current and current.position < waiting.position):
        return current
    if current:
        journal.set_task(current, TaskStatus.PENDING)
    if journal.run.runbook:
        journal.run.agent = waiting.agent
    journal.set_task(waiting, TaskStatus.IN_PROGRESS)
    return waiting


def unmet_needs(task: Task) -> list[str]:
    if not task.needs:
        return []
    unmet = task.run.tasks.filter(key__in=task.needs, status__in=OPEN_TASK)
    return list(unmet.values_list("key", flat=True))


def has_evidence(task: Task, cites: Sequence[str]) -> bool:
    """Return whether one of the task's own calls, or a call that it cites, succeeded."""
    if _OWN_EVIDENCE.rows(task.pk):
        return True
    words = [cite.removeprefix("call ").strip() for cite in cites[:100]]
    numbers = [int(word) for word in words if word.isdecimal() and len(word) < 10]
    cited = Q(number__in=numbers) | Q(ref__in=[w for w in words if w]) | Q(pk__in=words)
    return task.run.calls.filter(_EVIDENCE, cited).exists()


def check_is_failing(task: Task) -> bool:
    """Return whether the task's check last failed, whether Helix or the planner ran it."""
    attempts = Q(task=task, kind=CallKind.CHECK) | Q(fingerprint__in=task.known_calls[-1:])
    ended = task.run.calls.filter(attempts, status__in=(CallStatus.SUCCEEDED, CallStatus.FAILED))
    return ended.order_by("number").values_list("status", flat=True).last() == CallStatus.FAILED


def use_up_cover(call: Call) -> None:
    """An approved plan covers each call that it showed only once."""
    if call.task and call.fingerprint in call.task.covered_calls:
        call.task.covered_calls.remove(call.fingerprint)
        call.task.save(update_fields=["covered_calls"])


def complete(journal: Journal, task: Task, summary: str) -> Task | None:
    """Complete a task, and return the task that is in progress next."""
    task.summary = summary
    progress.note_progress(journal.run)
    journal.set_task(task, TaskStatus.COMPLETED)
    return advance(journal)
