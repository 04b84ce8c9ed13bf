"""Work that the controller hands to the driver to do off the database thread.

The controller is a generator. What it does between two jobs is one fenced transaction, and a
job starts only once that has committed. So an intent is always stored before its effect.
"""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    work: Callable[[], Any]  # a plain function gets a thread; an async one, the models' loop
    repeatable: bool = True  # it may be abandoned, and done again by the next driver
    stop: threading.Event | None = None  # a plain function's, if it can be stopped
    then_lock_workspace: bool = False  # for the transaction that takes its result


class Stopped(Exception):
    """An async job was cancelled, because its run was."""


Steps = Generator[Job, Any, T]


def off_thread(
    work: Callable[[], T], *, repeatable: bool = True, stop: threading.Event | None = None
) -> Steps[T]:
    result: T = yield Job(work, repeatable, stop)
    return result


def lock_workspace() -> Steps[None]:
    """Commit, and go on in a transaction that holds the workspace's lock until the next job.

    That lock comes before the run's own (see `runs.locks`), so it cannot be taken half-way.
    """
    yield Job(lambda: None, then_lock_workspace=True)
