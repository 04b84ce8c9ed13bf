"""django-q2's pool of processes, made to survive `kill -9` of any of them."""

import fcntl
import os
import tempfile
import threading
import uuid
from functools import partial

from django_q.cluster import Sentinel

from runs.cluster import lifeline
from runs.cluster.broker import WakingBroker


def guard(cluster: str, lifeline_pipe: tuple[int, int]) -> None:
    """The main function of the sentinel's process. The keeper holds the pipe's writing end."""
    reading, writing = lifeline_pipe
    os.close(writing)
    lifeline.hold(reading)
    os.register_at_fork(after_in_child=partial(lifeline.hold, reading))
    never, started = threading.Event(), threading.Event()
    sentinel = Sentinel(never, started, uuid.uuid4(), WakingBroker(cluster), start=False)
    # An idle worker waits for a task while holding this lock. Killed there, it would keep a
    # multiprocessing lock for ever, and no task would start again.
    sentinel.task_queue._rlock = _KernelLock()
    sentinel.start()


class _KernelLock:
    """A lock between forked processes that is freed when its holder dies."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> None:
        fcntl.lockf(self.file, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.lockf(self.file, fcntl.LOCK_UN)
