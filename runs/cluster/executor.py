"""Where jobs run: tools on threads, and model requests on one event loop."""

import asyncio
import inspect
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

from runs.engine.jobs import Job

_TOOL_THREADS = 64


def start(job: Job) -> Future[Any]:
    if inspect.iscoroutinefunction(job.work):
        return asyncio.run_coroutine_threadsafe(job.work(), model_loop())
    return _threads().submit(copy_context().run, job.work)


def stop(job: Job, future: Future[Any]) -> None:
    job.stop.set()
    if inspect.iscoroutinefunction(job.work):
        future.cancel()


@cache
def model_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="models", daemon=True).start()
    return loop


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_TOOL_THREADS, thread_name_prefix="tools")
