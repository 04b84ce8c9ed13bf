"""Holding a hosted agent still, whether or not it would agree to that."""

from collections.abc import Callable
from contextlib import suppress

import psutil

_STILL = (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
_MOST_ROUNDS = 50


def freeze(family: Callable[[], list[psutil.Process]]) -> None:
    """Parents go first, so that no shell sees its job stop. A round may miss a new child."""
    for _ in range(_MOST_ROUNDS):
        moving = [each for each in family() if _is_moving(each)]
        if not moving:
            return
        for each in moving:
            with suppress(psutil.Error):
                each.suspend()


def thaw(family: list[psutil.Process]) -> None:
    for each in reversed(family):
        with suppress(psutil.Error):
            each.resume()


def _is_moving(process: psutil.Process) -> bool:
    try:
        return process.status() not in _STILL
    except psutil.Error:
        return False
