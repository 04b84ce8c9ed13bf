"""Where jobs run: tools on threads, and model requests on one event loop."""

import asyncio
import inspect
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import Any

from runs.engine.jobs import Job

THREADS = 128
_Waiting = tuple[Future[Any], Callable[[], Any]]


class _Lanes:
    """A thread pool that workspaces share fairly. Each workspace has a lane, which is a queue.

    A lane gets another thread only while it is using fewer threads than are still free.
    """

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(THREADS, thread_name_prefix="tools")
        self.lock = threading.Lock()
        self.running: Counter[str] = Counter()
        self.waiting: defaultdict[str, deque[_Waiting]] = defaultdict(deque)

    def submit(self, lane: str, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self.lock:
            self.waiting[lane].append((future, work))
            self._admit()
        return future

    def _admit(self) -> None:
        while self.waiting:
            lane = min(self.waiting, key=self.running.__getitem__)
            if self.running[lane] >= THREADS - self.running.total():
                return
            self.running[lane] += 1
            self.pool.submit(self._run, lane, *self.waiting[lane].popleft())
            if not self.waiting[lane]:
                del self.waiting[lane]

    def _run(self, lane: str, future: Future[Any], work: Callable[[], Any]) -> None:
        try:
            settle = partial(future.set_result, work())
        except BaseException as error:
            settle = partial(future.set_exception, error)
        with self.lock:
            self.running[lane] -= 1
            if not self.running[lane]:
                del self.running[lane]
            self._admit()
        settle()


def start(job: Job, workspace_id: str = "") -> Future[Any]:
    if job.parts:
        return _when_all_end([start(part, workspace_id) for part in job.parts])
    if inspect.iscoroutinefunction(job.work):
        return asyncio.run_coroutine_threadsafe(job.work(), model_loop())
    return _lanes().submit(workspace_id, partial(copy_context().run, job.work))


def stop(job: Job, future: Future[Any]) -> None:
    for each in (job, *job.parts):
        if each.stop:
            each.stop.set()
    if inspect.iscoroutinefunction(job.work):
        future.cancel()


def _when_all_end(futures: list[Future[Any]]) -> Future[Any]:
    ended: Future[Any] = Future()

    def wait_from(index: int) -> None:
        if index < len(futures):
            futures[index].add_done_callback(lambda _: wait_from(index + 1))
        else:
            ended.set_result(futures)

    wait_from(0)
    return ended


@cache
def model_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="models", daemon=True).start()
    return loop


_lanes = cache(_Lanes)
