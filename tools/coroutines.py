"""Running a coroutine for a tool, so that its timeout and a cancel really stop it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from tools.context import Context

T = TypeVar("T")


def finish(work: Coroutine[Any, Any, T], context: Context) -> T:
    """Run a coroutine to its end. Raises Interrupted if the call is cancelled or times out."""

    async def watched() -> T:
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=0.1))[0]:
                context.checkpoint()
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    return asyncio.run(watched())
