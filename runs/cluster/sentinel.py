"""django-q2's pool of processes, made to survive `kill -9` of any of them."""

import fcntl
import os
import tempfile
import threading
import uuid

from django_q.cluster import Sentinel

from runs.cluster.broker import WakingBroker
from runs.cluster.lifeline import Lifeline


def guard(cluster: str, lifeline: Lifeline) -> None:
    """The main function of the sentinel's process. It and its pool end when the worker does."""
    lifeline.hold()
    os.register_at_fork(after_in_child=lifeline.hold)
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
