"""What a run has, counted in one query, so that its page need not ask for what it has none of."""

from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery

from runs.models import (
    OPEN_TASK,
    Approval,
    Call,
    CallStatus,
    CardStatus,
    Message,
    Progress,
    Promotion,
    Run,
    Task,
    Turn,
    with_progress,
)
from runs.models.statements import Query


class Census(NamedTuple):
    """Take it after the run's row is read, so that it is at least as new."""

    has_children: bool
    has_a_thread: bool  # its conversation has another top-level run
    has_promotions: bool
    has_turns: bool
    has_messages: bool
    has_a_running_call: bool
    open_card_seq: int | None
    tasks_listed: int | None  # None stands for none
    tasks_open: int | None
    tasks_done: int
    tasks_total: int

    @classmethod
    def of(cls, run: Run) -> "Census":
        return cls(*_CENSUS.rows(run.pk)[0])

    @property
    def progress(self) -> Progress:
        return Progress(self.tasks_done, self.tasks_total)


def _census(run_id: str) -> QuerySet[Run, Any]:
    run = OuterRef("pk")
    in_thread = Run.objects.filter(conversation=OuterRef("conversation"), parent=None)
    running = Call.objects.filter(run=run, finished_at=None, status=CallStatus.RUNNING)
    open_card = Approval.objects.filter(run=run, status=CardStatus.PENDING)
    tasks = (
        Task.objects.filter(run=run).order_by().values("run").annotate(n=Count("pk")).values("n")
    )
    counted: QuerySet[Run, Any] = with_progress(Run.objects.filter(pk=run_id)).annotate(
        has_children=Exists(Run.objects.filter(parent=run)),
        has_a_thread=Exists(in_thread.exclude(pk=run)),
        has_promotions=Exists(Promotion.objects.filter(run=run)),
        has_turns=Exists(Turn.objects.filter(run=run)),
        has_messages=Exists(Message.objects.filter(run=run)),
        has_a_running_call=Exists(running),
        open_card_seq=Subquery(open_card.values("seq")),
        tasks_listed=Subquery(tasks),
        tasks_open=Subquery(tasks.filter(status__in=OPEN_TASK)),
    )
    return counted.values_list(*Census._fields)


_CENSUS = Query(_census)
