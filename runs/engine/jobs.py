"""Work that the controller hands to the driver to do off the database thread.

The controller is a generator that yields jobs. Everything that it does between two jobs is one
fenced transaction, and a job starts only after that transaction has committed. This is why a call's
intent is always stored before its effect happens.
"""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    # A plain function runs on a thread. An async function runs on the models' event loop.
    work: Callable[[], Any]
    repeatable: bool = True  # whether it may be abandoned, and done again by the next driver
    stop: threading.Event | None = None  # setting this asks a plain function to stop
    # Whether the transaction that receives the job's result must hold the workspace's lock.
    then_lock_workspace: bool = False
    # Jobs to run at once, in place of `work`. The result is their futures, when all have ended.
    parts: tuple["Job", ...] = ()


class Stopped(Exception):
    """An async job was cancelled, because its run was."""


# The return type of a function that may yield jobs. Call such a function with `yield from`.
Steps = Generator[Job, Any, T]


def off_thread(
    work: Callable[[], T], *, repeatable: bool = True, stop: threading.Event | None = None
) -> Steps[T]:
    """Commit, have the driver do `work`, and return its result in a new transaction."""
    result: T = yield Job(work, repeatable, stop)
    return result


def together(waiting: Sequence[tuple[Steps[None], Job]]) -> Steps[None]:
    """Run the jobs that several generators wait for at once, then finish each in its turn."""
    jobs = tuple(job for _, job in waiting)
    repeatable = all(job.repeatable for job in jobs)
    futures: list[Future[Any]] = yield Job(lambda: None, repeatable, parts=jobs)
    for (steps, _), future in zip(waiting, futures, strict=True):
        with suppress(StopIteration):
            while True:
                error = future.exception()
                job = steps.throw(error) if error else steps.send(future.result())
                [future] = yield replace(job, parts=(job,))


def lock_workspace() -> Steps[None]:
    """Commit, and go on in a transaction that holds the workspace's lock until the next job.

    The workspace must be locked before the run (see `runs.locks`), so its lock cannot be taken in
    the middle of a transaction.
    """
    yield Job(lambda: None, then_lock_workspace=True)
