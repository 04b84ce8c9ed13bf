"""How far a run has got. The pages, the API, the terminal and the report all count tasks here."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from runs.models.run import Run
from runs.models.task import DROPPED, Task, TaskStatus


@dataclass(frozen=True)
class Progress:
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.done} of {self.total}"


def with_progress(runs: QuerySet[Run]) -> QuerySet[Any]:
    """Count the tasks of many runs in the same query, so that `progress_of` needs none.

    A task that a new plan dropped does not count. A task that was skipped because the run was
    cancelled or failed does count, as work that was not done.
    """
    tasks = Task.objects.filter(run=OuterRef("pk"))
    return runs.annotate(
        tasks_done=_count(tasks.filter(status=TaskStatus.COMPLETED)),
        tasks_total=_count(tasks.exclude(status=TaskStatus.SKIPPED, summary=DROPPED)),
    )


def progress_of(run: Run) -> Progress:
    counted: Any = run
    if not hasattr(run, "tasks_total"):
        counted = with_progress(Run.objects.only("pk")).get(pk=run.pk)
    return Progress(counted.tasks_done, counted.tasks_total)


def _count(tasks: QuerySet[Task]) -> Coalesce:
    return Coalesce(Subquery(tasks.order_by().values("run").annotate(n=Count("pk")).values("n")), 0)
