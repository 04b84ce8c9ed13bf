"""A limit on the work of reading one input, whatever that input holds.

Work is counted in steps and not in seconds. A call is read when it is assessed and again when it
is executed, and both readings must agree, however busy the machine is.
"""

import time
from collections.abc import Callable

Checkpoint = Callable[[], None]  # raises if the call was cancelled or has timed out

_STEPS_BETWEEN_CHECKPOINTS = 10_000


class TooComplex(Exception):
    """Reading an input was given up, because it would take too much time or memory."""


def never_stop() -> None:
    """The checkpoint of work that nobody can cancel."""


def time_limit(seconds: float, checkpoint: Checkpoint = never_stop) -> Checkpoint:
    """A checkpoint that also raises TooComplex once this thread has worked for that long.

    It is for work that cannot be counted. Time spent waiting for a busy processor is left out.
    """
    deadline = time.thread_time() + seconds
    # The thread's time is slow to read, and cannot pass faster than the clock's.
    next_look = time.monotonic() + seconds

    def check() -> None:
        nonlocal next_look
        checkpoint()
        if (now := time.monotonic()) >= next_look:
            left = deadline - time.thread_time()
            if left <= 0:
                raise TooComplex
            next_look = now + left

    return check


class Allowance:
    """The steps that are left. Everything that reads a part of one input shares one of these.

    A step stands for about a microsecond of work.
    """

    def __init__(self, steps: int, checkpoint: Checkpoint = never_stop) -> None:
        self._steps = steps
        self._left = steps
        self.checkpoint = checkpoint
        self._next_checkpoint = steps - _STEPS_BETWEEN_CHECKPOINTS

    @property
    def left(self) -> int:
        """Negative once more steps have been asked for than there were."""
        return self._left

    @property
    def spent(self) -> int:
        return self._steps - self._left

    def try_to_spend(self, steps: int) -> bool:
        """Spend the steps, and return whether there were that many left."""
        self._left -= steps
        if self._left < self._next_checkpoint:
            self._next_checkpoint = self._left - _STEPS_BETWEEN_CHECKPOINTS
            self.checkpoint()
        return self._left >= 0

    def spend(self, steps: int) -> None:
        """Raises TooComplex unless there were that many steps left."""
        if not self.try_to_spend(steps):
            raise TooComplex
