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


class Stopped(Exception):
    """An async job was cancelled, because its run was."""


Steps = Generator[Job, Any, T]


def off_thread(
    work: Callable[[], T], *, repeatable: bool = True, stop: threading.Event | None = None
) -> Steps[T]:
    result: T = yield Job(work, repeatable, stop)
    return result
