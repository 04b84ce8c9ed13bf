"""What every request to a model has in common: its time, its cost, and its failures."""

import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone

from runs.engine import budgets, cards
from runs.engine.jobs import Job, Steps, Stopped
from runs.engine.journal import Journal
from runs.models import RunStatus
from runs.planners.base import Thought, Unavailable
from tools.text import storable

T = TypeVar("T")

_MOST_OUTAGES = 5
_LONGEST_SLEEP = 3600


def think(journal: Journal, work: Callable[[], Coroutine[Any, Any, T]]) -> Steps[T]:
    began = time.monotonic()
    try:
        result: T = yield Job(work)
    finally:
        budgets.spend(journal.run, seconds=time.monotonic() - began)
    return result


def account(journal: Journal, thought: Thought) -> None:
    run = journal.run
    run.outages = 0
    budgets.spend(run, tokens=thought.tokens, cost_usd=thought.cost_usd)
    for warning in thought.warnings:
        if warning not in run.warnings:
            run.warnings = [*run.warnings, warning]
            journal.emit("warning", text=warning)


@contextmanager
def weathering(journal: Journal) -> Iterator[None]:
    """Sleep through a passing outage. A lasting one goes to a person; nothing is lost."""
    try:
        yield
    except Stopped:
        pass
    except Unavailable as outage:
        run, problem = journal.run, storable(str(outage))
        run.outages += 1
        run.request_limit = outage.shrink_to or run.request_limit
        if not outage.passing or run.outages > _MOST_OUTAGES:
            cards.ask(journal, f"{problem}\n\nAnswer to try again.")
            return
        seconds = 2 ** (run.outages - 1) if outage.retry_after is None else outage.retry_after
        wake_at = timezone.now() + timedelta(seconds=min(seconds, _LONGEST_SLEEP))
        journal.set_status(RunStatus.SLEEPING, wake_at=wake_at, reason=problem)
