"""Sending a request to a model: charging its time and cost to the run, and handling outages."""

import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone

from runs.engine.jobs import Job, Steps, Stopped
from runs.engine.state import budgets, cards
from runs.engine.state.journal import Journal
from runs.models import Agent, Run, RunStatus
from runs.planners.base import NotReady, Reply, Review, Thought, Unavailable
from runs.planners.model.choosing import chosen_name
from runs.telemetry import spans
from tools.core.text import storable

T = TypeVar("T", Reply, Review)
P = TypeVar("P")

_MOST_OUTAGES = 20  # the waits come to a little over 15 minutes
_LONGEST_BACKOFF_SECONDS = 60
_LONGEST_SLEEP_SECONDS = 3600


def prepare(make: Callable[[], P]) -> Steps[P]:
    """Have the planner make its request, first doing any slow work that it needs."""
    while True:
        try:
            return make()
        except NotReady as need:
            work = need.work
        yield Job(work)


def think(journal: Journal, work: Callable[[], Coroutine[Any, Any, T]]) -> Steps[T]:
    """Run a model request as a job, and charge it to the run's budget. Raises Unavailable."""
    run = journal.run
    began = time.monotonic()
    started_at = timezone.now()
    try:
        result: T = yield Job(work)
    except Unavailable as outage:
        spans.model_request(run, started_at, error=type(outage).__name__)
        if outage.spent:
            record_usage(journal, outage.spent)
        raise
    finally:
        budgets.spend(run, seconds=time.monotonic() - began)
    if thought := result.thought:
        tokens = (thought.input_tokens, thought.output_tokens)
        spans.model_request(run, started_at, model=thought.model, tokens=tokens)
        record_usage(journal, thought)
        run.outages = 0
    return result


def record_usage(journal: Journal, thought: Thought) -> None:
    run = journal.run
    budgets.spend(
        run, tokens=thought.input_tokens + thought.output_tokens, cost_usd=thought.cost_usd
    )
    run.input_tokens += thought.input_tokens
    run.cached_tokens += thought.cached_tokens
    for warning in thought.warnings:
        journal.warn(warning)


def follow_the_choice(run: Run, agent: Agent | None) -> None:
    """Forget what was learnt about the run's model, if it now has another."""
    if (name := chosen_name(run, agent)) != run.chosen_model:
        run.chosen_model, run.outages, run.request_limit = name, 0, None


@contextmanager
def handling_outages(journal: Journal) -> Iterator[None]:
    """Catch a model's outage, and put the run to sleep so that it tries again later.

    If the outage is not temporary, or has recurred too often, open a question card instead.
    """
    try:
        yield
    except Stopped:
        pass  # the run was cancelled, and the controller ends it next
    except Unavailable as outage:
        run = journal.run
        problem = storable(str(outage))
        run.outages += 1
        run.request_limit = outage.shrink_to or run.request_limit
        if not outage.passing or run.outages > _MOST_OUTAGES:
            cards.ask(journal, f"{problem}\n\nAnswer to try again.")
            return
        seconds = 0 if outage.shrink_to else _wait(run.outages, outage.retry_after)
        wake_at = timezone.now() + timedelta(seconds=seconds)
        journal.set_status(RunStatus.SLEEPING, wake_at=wake_at, reason=problem)


def _wait(outages: int, retry_after: float | None) -> float:
    """Return the seconds to sleep. A server's short waits must not use up the tries too soon."""
    backoff = min(2.0 ** (outages - 1), _LONGEST_BACKOFF_SECONDS)
    return min(max(backoff, retry_after or 0), _LONGEST_SLEEP_SECONDS)
